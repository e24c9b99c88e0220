package opensslconf

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Config describes the file that [Render] writes. Every field may be empty.
type Config struct {
	// CommonName and Organization make the subject. OpenSSL refuses an empty one, so with neither
	// the common name is "sanmint". The -subj flag of openssl req overrides both.
	CommonName   string
	Organization []string
	Names        []sans.Name
	// Usages are the extended key usages. With none, v3_req asks for none, and ssl_client grants
	// clientAuth and serverAuth, as kubespray's does.
	Usages []x509.ExtKeyUsage
}

const renderedHead = `# Written by sanmint.
[req]
prompt = no
utf8 = yes
string_mask = utf8only
distinguished_name = req_distinguished_name
req_extensions = v3_req

[req_distinguished_name]
`

const renderedLeaf = `basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment
`

const renderedCA = `
[v3_ca]
basicConstraints = critical, CA:TRUE
keyUsage = critical, digitalSignature, keyCertSign, cRLSign
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid:always

[alt_names]
`

// Render returns an openssl.conf with the sections that kubespray's script uses: req, v3_req for
// requests, ssl_client for leaves, v3_ca for a CA, and alt_names. Names come in [sans.Sorted] order,
// each with a comment that gives its origin. Text that OpenSSL cannot carry is an error.
func Render(c Config) ([]byte, error) {
	out := bytes.NewBufferString(renderedHead)
	if err := renderSubject(out, c); err != nil {
		return nil, err
	}
	usages, err := usageList(c.Usages)
	if err != nil {
		return nil, err
	}
	altNames := ""
	if len(c.Names) > 0 { // OpenSSL fails on a reference to an empty section
		altNames = "subjectAltName = @alt_names\n"
	}

	out.WriteString("\n[v3_req]\n" + renderedLeaf)
	if usages != "" {
		fmt.Fprintf(out, "extendedKeyUsage = %s\n", usages)
	} else {
		usages = "clientAuth, serverAuth"
	}
	out.WriteString(altNames)

	fmt.Fprintf(out, "\n[ssl_client]\n%sextendedKeyUsage = %s\n", renderedLeaf, usages)
	out.WriteString("subjectKeyIdentifier = hash\nauthorityKeyIdentifier = keyid, issuer\n" + altNames + renderedCA)

	if err := renderNames(out, c.Names); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func renderSubject(out *bytes.Buffer, c Config) error {
	const maxLength = 64 // ub-common-name and ub-organization-name of RFC 5280
	write := func(key, what, text string) error {
		if count := utf8.RuneCountInString(text); count == 0 || count > maxLength {
			return fault.Errorf("the %s %.100q has %d characters", what, text, count).
				Hint("give it 1 to %d", maxLength)
		}
		value, err := quote(text)
		if err != nil {
			return fmt.Errorf("the %s %w", what, err)
		}
		fmt.Fprintf(out, "%s = %s\n", key, value)
		return nil
	}
	for i, organization := range c.Organization {
		if err := write(strconv.Itoa(i)+".O", "organization", organization); err != nil {
			return err
		}
	}
	switch {
	case c.CommonName != "":
		return write("CN", "common name", c.CommonName)
	case len(c.Organization) == 0:
		out.WriteString("CN = sanmint\n")
	}
	return nil
}

func usageList(usages []x509.ExtKeyUsage) (string, error) {
	words := make([]string, len(usages))
	for i, usage := range usages {
		switch usage {
		case x509.ExtKeyUsageServerAuth:
			words[i] = "serverAuth"
		case x509.ExtKeyUsageClientAuth:
			words[i] = "clientAuth"
		default:
			if usage < x509.ExtKeyUsageAny || usage > x509.ExtKeyUsageMicrosoftKernelCodeSigning {
				return "", fmt.Errorf("unknown extended key usage %d", usage)
			}
			words[i] = usage.OID().String()
		}
	}
	return strings.Join(words, ", "), nil
}

func renderNames(out *bytes.Buffer, names []sans.Name) error {
	counts := map[sans.Kind]int{}
	for _, name := range sans.Sorted(names) {
		if name.Value == "" || (name.Kind == sans.IP && !name.Addr().IsValid()) {
			return fault.Errorf("%q is not a name", name).Hint("make names with sans.Parse")
		}
		value, err := quote(name.Value)
		if err != nil {
			return fmt.Errorf("the name %w", err)
		}
		counts[name.Kind]++
		fmt.Fprintf(out, "%s.%d = %s%s\n", nameKey(name.Kind), counts[name.Kind], value, originComment(name.Origin))
	}
	return nil
}

// nameKey returns the word that OpenSSL knows a kind of name by.
func nameKey(kind sans.Kind) string { return strings.ToUpper(kind.String()) }

func originComment(origin sans.Origin) string {
	text := origin.String()
	if origin.Host != "" && text != "" {
		text = ": " + text
	}
	if text = origin.Host + text; text == "" {
		return ""
	}
	// A line break would end the comment, and a final backslash would make it swallow the next line.
	if quoted := strconv.Quote(text); len(quoted) != len(text)+len(`""`) {
		text = quoted
	}
	return "  # " + text
}

// quote returns text as a value that OpenSSL reads back unchanged.
func quote(text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fault.Errorf("%.100q cannot be written to an openssl.conf", text).
			Hint("remove control characters, and use UTF-8")
	}
	if !strings.ContainsAny(text, "\\$#\"'`") && strings.TrimSpace(text) == text {
		return text, nil
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`, nil
}
