package sans

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// MaxInput is the longest text that [Parse] looks at. It leaves room for a URL around the longest name.
const MaxInput = 2048

const neither = "is neither an IP address nor a host name"

// Error says why a value is refused, and how to mend it.
type Error struct {
	Input  string // as [Redact] leaves it
	Reason string // completes a sentence that starts with the input
	Hint   string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%.300q %s\n  hint: %s", e.Input, e.Reason, e.Hint)
}

func refuse(reason, hint string) *Error { return &Error{Reason: reason, Hint: hint} }

// Parse classifies one value. It accepts what people put in inventories: surrounding space, a port,
// brackets, a URL, an interface address with its prefix length, and OpenSSL's "DNS:" and "IP:" prefixes.
// The error is an [*Error].
func Parse(input string) (Name, error) {
	id, refusal := parse(input)
	if refusal != nil {
		refusal.Input = Redact(input)
		return Name{}, refusal
	}
	return Name{ID: id, Origin: Origin{Input: Redact(input)}}, nil
}

// Redact returns text with xxxxx in place of the credentials in it: what stands between a URL's scheme
// and the last @, or "user:password" before one. Unlike [url.URL.Redacted], it takes a malformed URL,
// and hides the user too, which may be a token.
func Redact(text string) string {
	at := strings.LastIndexByte(text, '@')
	if at < 0 || !strings.Contains(text[:at], ":") {
		return text
	}
	if scheme, _, isURL := strings.Cut(text[:at], "://"); isURL && !strings.Contains(scheme, "@") {
		return scheme + "://xxxxx" + text[at:]
	}
	return "xxxxx" + text[at:]
}

var urlCredentials = regexp.MustCompile(`://[^/@]*@`)

// RedactList hides the credentials of each URL in a list. Call it before splitting at commas, which a
// password may hold.
func RedactList(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return urlCredentials.ReplaceAllString(text, "://xxxxx@")
}

// Warning returns what a user should know about how the name's input was read, or "".
func (n Name) Warning() string {
	if n.Kind == IP && strings.Contains(n.Origin.Input, "%") {
		return fmt.Sprintf("%q has a zone, which a certificate cannot hold; using %s", n.Origin.Input, n.Value)
	}
	return ""
}

func parse(input string) (ID, *Error) {
	if len(input) > MaxInput {
		return ID{}, refuse("is too long to be an address", "give one address or name for each value")
	}
	text, declared := cutKindPrefix(strings.TrimSpace(input))
	if refusal := leakedFromTemplate(text); refusal != nil {
		return ID{}, refusal
	}
	id, refusal := classify(text)
	if refusal != nil {
		refusal.Hint = cmp.Or(strayText(Redact(text)), refusal.Hint)
	}
	if refusal == nil && declared != 0 && declared != id.Kind {
		return ID{}, refuse("has a prefix that contradicts its value", "write "+id.String()+", or leave the prefix out")
	}
	return id, refusal
}

func cutKindPrefix(text string) (string, Kind) {
	prefix, rest, found := strings.Cut(text, ":")
	switch {
	case !found || isPort(rest): // "dns:53" is a host called dns
	case strings.EqualFold(prefix, "DNS"):
		return strings.TrimSpace(rest), DNS
	case strings.EqualFold(prefix, "IP"), prefix == "IP Address": // as openssl x509 -text prints it
		return strings.TrimSpace(rest), IP
	}
	return text, 0
}

func leakedFromTemplate(text string) *Error {
	switch {
	case text == "":
		return refuse("is empty", "give an address or a name, or remove the entry")
	case strings.Contains(text, "{{") || strings.Contains(text, "{%"):
		return refuse("is an unrendered template", "define the variables that it uses, or write the value itself")
	case strings.Contains(text, "${") || strings.HasPrefix(text, "$") || strings.HasPrefix(text, "<"):
		return refuse("is an unfilled placeholder", "put the real address in its place")
	}
	switch strings.ToLower(text) {
	case "true", "false":
		return refuse("is a boolean, not an address", "a filter such as ipaddr gives False for a name; use the value itself")
	case "none", "null":
		return refuse("is a null that was turned into text", "set the variable that it came from, or leave the value empty")
	}
	return nil
}

// strayText guesses what was copied along with a value that is refused.
func strayText(text string) string {
	before, _, _ := strings.Cut(text, "://")
	first, _, isRange := strings.Cut(text, "-")
	_, notAddress := netip.ParseAddr(first)
	switch {
	case strings.HasPrefix(text, "['") || strings.HasPrefix(text, `["`):
		return "this is a list that was turned into text; give each entry by itself"
	case strings.ContainsAny(text, "\"'“”‘’"):
		return "leave out the quotes, which became part of the value"
	case strings.Contains(text, " #") || strings.Contains(text, "\t#"):
		return "leave out the comment, which became part of the value"
	case strings.Contains(before, "="):
		return "give only what follows the ="
	case isRange && notAddress == nil:
		return "a certificate cannot hold a range; give each address"
	}
	return ""
}

func classify(text string) (ID, *Error) {
	if strings.Contains(text, "://") {
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || strings.Contains(text, ",") {
			return ID{}, refuse("is not one URL with a host", "write it as https://HOST:PORT, one for each value")
		}
		// A / ? or # in a password ends the authority, which would make the user the host.
		if address.User == nil && strings.Contains(text, "@") {
			return ID{}, refuse("has an @ after its host", "leave out the user and the password, or the path")
		}
		text = address.Host
	}
	if strings.Contains(text, "@") {
		return ID{}, refuse(neither, "leave out the user, and all else up to the @")
	}
	if strings.Contains(text, "/") {
		return interfaceAddress(text)
	}
	host, refusal := cutPort(text)
	if refusal != nil {
		return ID{}, refusal
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return hostAddress(addr)
	}
	if strings.ContainsAny(host, ":[]") || text[0] == '[' {
		return ID{}, refuse(neither, "an IPv6 address has eight groups of hex digits, or :: for a run of zeros")
	}
	return hostName(host)
}

func hostAddress(addr netip.Addr) (ID, *Error) {
	if strings.ContainsAny(addr.Zone(), ", \t\r\n") {
		return ID{}, refuse(neither, severalValues)
	}
	return FromAddr(addr).ID, nil
}

func interfaceAddress(text string) (ID, *Error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return ID{}, refuse(neither, "a slash belongs only in a URL or after an address, as in 10.0.0.5/24")
	}
	// On a point-to-point link the first address is a host too (RFC 3021, RFC 6164).
	if prefix == prefix.Masked() && prefix.Bits() < prefix.Addr().BitLen()-1 {
		return ID{}, refuse("is a network, not a host", "a certificate lists single addresses; give each one")
	}
	return hostAddress(prefix.Addr())
}

func cutPort(text string) (string, *Error) {
	host, port, hasPort := text, "", false
	if inner, rest, closed := strings.Cut(text, "]"); closed && text[0] == '[' {
		host = inner[1:]
		if port, hasPort = strings.CutPrefix(rest, ":"); !hasPort && rest != "" {
			return "", refuse(neither, "only a port may follow the brackets, as in [2001:db8::1]:2380")
		}
	} else if strings.Count(text, ":") == 1 {
		host, port, hasPort = strings.Cut(text, ":")
	}
	if hasPort && !isPort(port) {
		return "", refuse(neither, "what follows the colon must be a port, from 0 to 65535")
	}
	return host, nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}
