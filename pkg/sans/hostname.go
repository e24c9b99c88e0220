package sans

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// The limits on a DNS name in its ASCII form (RFC 1035, section 2.3.4).
const (
	MaxNameLength  = 253
	MaxLabelLength = 63
)

const severalValues = "give several addresses as a list, one in each entry"

func hostName(text string) (ID, *Error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		return ID{}, refuse(neither, severalValues)
	}
	name, refusal := toASCII(text)
	if refusal != nil {
		return ID{}, refusal
	}
	name = strings.TrimSuffix(name, ".")
	if len(name) > MaxNameLength {
		return ID{}, refuse("is too long for a host name", fmt.Sprintf("a name has at most %d characters", MaxNameLength))
	}
	labels := strings.Split(name, ".")
	for i, label := range labels {
		if label == "*" && i == 0 && len(labels) > 1 {
			continue
		}
		if hint := labelDefect(label); hint != "" {
			return ID{}, refuse(neither, hint)
		}
	}
	if isDigits(labels[len(labels)-1]) {
		return ID{}, refuse(neither, addressDefect(labels))
	}
	return ID{DNS, name}, nil
}

func toASCII(text string) (string, *Error) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(text), nil
	}
	// Not strict: underscores and wildcards are judged afterwards, by the same rules as for ASCII.
	name, err := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false)).ToASCII(text)
	if err != nil {
		return "", refuse("is not a valid international name", "retype it, or give its xn-- form")
	}
	return name, nil
}

func labelDefect(label string) string {
	switch {
	case label == "":
		return "a name has no empty label; look for a doubled or leading dot"
	case strings.Contains(label, "*"):
		return "a wildcard is one whole leftmost label, as in *.example.com"
	case len(label) > MaxLabelLength:
		return fmt.Sprintf("each part of a name has at most %d characters", MaxLabelLength)
	case label[0] == '-' || label[len(label)-1] == '-':
		return "no part of a name starts or ends with a hyphen"
	}
	for _, r := range label {
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' {
			return fmt.Sprintf("a name holds letters, digits, hyphens and underscores, not %q", r)
		}
	}
	return ""
}

// addressDefect guesses what went wrong with a value that ends like an IPv4 address.
func addressDefect(labels []string) string {
	for _, label := range labels {
		number, err := strconv.Atoi(label)
		switch {
		case !isDigits(label):
			return "the last part of a name cannot be all digits, and an IPv4 address has only digits"
		case len(labels) != 4:
			return "an IPv4 address has four parts"
		case err != nil || number > 255:
			return "each part of an IPv4 address is at most 255"
		case label[0] == '0' && len(label) > 1:
			return "remove the leading zero, which some programs read as octal"
		}
	}
	return "write an IPv4 address with ASCII digits and no trailing dot"
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }
