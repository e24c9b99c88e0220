package opensslconf_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

// savedForms returns a file as several editors save it.
func savedForms(tb testing.TB, conf string) map[string]string {
	tb.Helper()
	crlf := strings.ReplaceAll(conf, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testkit.Must(tb, err)
	return map[string]string{
		"clean": conf, "CRLF": crlf, "BOM": "\ufeff" + conf, "BOM and CRLF": "\ufeff" + crlf, "UTF-16": wide,
		"CR":                strings.ReplaceAll(conf, "\n", "\r"),
		"no final line end": strings.TrimSuffix(conf, "\n"), "trailing spaces": strings.ReplaceAll(conf, "\n", " \t\n"),
	}
}

func TestBrokenFileGivesTypedNamesHoweverItIsSaved(t *testing.T) {
	const (
		first  = "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"
		second = "ec2-203-0-113-22.eu-west-1.compute.amazonaws.com"
	)
	warnings := []string{
		"openssl.conf:22: DNS.2 is lost, as it is in openssl, because line 23 repeats the key; sanmint repair renumbers it",
		`openssl.conf:24: IP.1 "` + first + `" is a host name; using DNS:` + first,
		`openssl.conf:26: IP.3 "` + second + `" is a host name; using DNS:` + second,
		`openssl.conf:28: IP.5 "False" is a boolean; left out`,
	}
	for form, conf := range savedForms(t, testkit.ReadFile(t, "testdata/broken.conf")) {
		got, err := request(conf, opensslconf.Options{Subject: "/CN=x"})
		testkit.Must(t, err)
		want := "DNS:localhost, DNS:master-02, DNS:" + first + ", IP:172.31.166.14, DNS:" + second + ", IP:172.31.3.17, IP:127.0.0.1"
		if sans.Join(got.Names) != want || !slices.Equal(got.Warnings, warnings) {
			t.Errorf("%s: names %s\nwarnings %q", form, sans.Join(got.Names), got.Warnings)
		}
	}
}

func TestKeepRepeatedLosesNoName(t *testing.T) {
	got, err := request("[e]\nsubjectAltName=@n\n[n]\nDNS.2=a\nDNS.2=b\n", opensslconf.Options{Subject: "/CN=x", Extensions: "e", KeepRepeated: true})
	testkit.Must(t, err)
	if sans.Join(got.Names) != "DNS:a, DNS:b" || got.Names[0].Origin.String() != "DNS.2, openssl.conf:4" {
		t.Errorf("got %+v", got.Names)
	}
}

func TestSelfSignedKeyIdentifiersAgreeInAnyOrder(t *testing.T) {
	got, err := request("[e]\nauthorityKeyIdentifier = keyid:always\nsubjectKeyIdentifier = 0a0b0c\n",
		opensslconf.Options{Purpose: opensslconf.ForSelfSigned, Subject: "/CN=x", Extensions: "e"})
	testkit.Must(t, err)
	testkit.Contains(t, describe(got), "2.5.29.14 critical=false 04030a0b0c", "2.5.29.35 critical=false 300580030a0b0c")
}

func TestWhatCannotBeEncodedIsAnError(t *testing.T) {
	for entry, want := range map[string]string{
		"proxyCertInfo = language:id-ppl-anyLanguage": `cannot encode the extension "proxyCertInfo"`,
		"SubjectAltName = DNS:a":                      "check its spelling",
		"1.2.3 = ASN1:SEQUENCE:parts":                 `the ASN.1 form "SEQUENCE"`,
		"1.2.3 = DER:0":                               "not hexadecimal",
		"extendedKeyUsage = serverauth":               `"serverauth" is not a name`,
		"keyUsage = digitalSignature, critical":       "critical comes first",
		"keyUsage = digitalSignature,":                "stray comma",
		"basicConstraints = CA:maybe":                 "not a boolean",
		"subjectAltName = IP:10.0.0.256":              "at most 255",
		"subjectAltName = DNS:a, b":                   `"b" is not a type of name`,
		"subjectAltName = IP:False":                   "no name left",
		"subjectAltName = @missing":                   "missing or empty",
		"subjectAltName = email:move":                 "email:move",
		"authorityKeyIdentifier = keyid":              "a request has no issuer",
		"nameConstraints = permitted;IP:10.0.0.0/8":   "ADDRESS/MASK",
		"crlDistributionPoints = points":              "a section of its own",
	} {
		_, err := request("[e]\n"+entry, opensslconf.Options{Subject: "/CN=x", Extensions: "e"})
		testkit.Contains(t, fmt.Sprint(err), "openssl.conf:2: ", want, "hint: ")
		if strings.Contains(err.Error(), "cannot encode") && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v is not ErrUnsupported", err)
		}
	}
}

func TestAllBadNamesAreReportedAtOnce(t *testing.T) {
	_, err := request("[e]\nsubjectAltName = @n\nkeyUsage = x\n[n]\nIP.1 = 10.0.0.256\nDNS.1 = {{ host }}\n",
		opensslconf.Options{Subject: "/CN=x", Extensions: "e"})
	testkit.Contains(t, "\n"+fmt.Sprint(err), "\nopenssl.conf:3: ", "\nopenssl.conf:5: IP.1 ", "\nopenssl.conf:6: DNS.1 ")
}

func TestLimits(t *testing.T) {
	dir := t.TempDir()
	loop := testkit.WriteFile(t, dir, "loop.cnf", ".include "+dir+"/loop.cnf\n")
	empty := testkit.WriteFile(t, dir, "empty.cnf", "")
	large := "a = 0123456789abcdef\n" + strings.Repeat("a = $a$a\n", 12)
	for conf, want := range map[string]string{
		".include " + loop:                           "loop.cnf:1: includes go deeper than 16",
		strings.Repeat(".include "+empty+"\n", 1001): "openssl.conf:1001: includes go deeper than 16 or number more than 1000",
		large + "a = $a$a\n":                         "openssl.conf:14: the value expands to more than 65536 bytes",
		large + strings.Repeat("b = $a\n", 3000):     "grows past the limit",
		"req_extensions = e\n[d]\nCN = x\n[e]\nsubjectAltName = " + strings.Repeat("dirName:d,", 50_000): "bytes of sections",
		"# mixed\r[req]\na = b\n":   "openssl.conf:1: a carriage return",
		"[req]\nprompt =\u00a0no\n": "openssl.conf:2: the line has a no-break space",
		"\u00a0prompt = no\n":       "openssl.conf:1: the line has a no-break space",
		"a = \x00":                  "NUL byte",
	} {
		_, err := request(conf, opensslconf.Options{Subject: "/CN=x"})
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestErrorsDoNotQuoteSecrets(t *testing.T) {
	for _, conf := range []string{
		"hunter2", "input_password = a$hunter2", "input_password hunter2",
		"prompt = no\nutf8 = yes\ndistinguished_name = d\nattributes = a\n[d]\nCN = x\n[a]\nchallengePassword = hunter2\xff",
	} {
		if _, err := request(conf, opensslconf.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", conf, err)
		}
	}
}

func BenchmarkReadRendered100000(b *testing.B) {
	conf, err := opensslconf.Render(opensslconf.Config{Names: manyNames(100_000)})
	testkit.Must(b, err)
	for b.Loop() {
		_, err := request(string(conf), opensslconf.Options{})
		testkit.Must(b, err)
	}
}

func TestAnInlineListMayBeAsLongAsASection(t *testing.T) {
	const count = 10_000
	made, err := request(inline+strings.Repeat("DNS:etcd.example.com,", count-1)+"IP:::1", opensslconf.Options{Extensions: "e", Subject: "/CN=x"})
	testkit.Must(t, err)
	if len(made.Names) != count {
		t.Errorf("got %d names", len(made.Names))
	}
}
