package opensslconf_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/pkg/opensslconf"
)

// author writes a random configuration with well-typed names, in the many spellings that OpenSSL reads.
type author struct {
	*rapid.T
	variables, body strings.Builder
	count           int
}

func (a *author) pick(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(a.T, "choice")
}

func (a *author) maybe() bool { return rapid.Bool().Draw(a.T, "maybe") }

func (a *author) some(least int, choices ...string) []string {
	shuffled := rapid.Permutation(choices).Draw(a.T, "order")
	return shuffled[:rapid.IntRange(least, min(len(choices), 6)).Draw(a.T, "count")]
}

func (a *author) list(choices ...string) string {
	return strings.Join(a.some(1, choices...), a.pick(",", ", ", " ,\t", ", \\\n  "))
}

func (a *author) section(name string) {
	fmt.Fprintf(&a.body, a.pick("[%s]\n", "\n[ %s ]\n", "  [%s\t] # [other]\n", "[spare]\nx = 1\n[%s] junk\n"), name)
}

// set writes a value that needs no quoting, directly or through a variable.
func (a *author) set(key, value string) {
	if a.count++; rapid.IntRange(0, 4).Draw(a.T, "indirect") == 4 {
		owner := a.pick("", "", "vars::", "ENV::")
		fmt.Fprintf(&a.variables, "%sv_%d = %s\n", owner, a.count, value)
		value = fmt.Sprintf(a.pick("$%sv_%d", "${%sv_%d}", "$(%sv_%d)"), owner, a.count)
	}
	fmt.Fprintf(&a.body, a.pick("%s = %s\n", "%s=%s\n", "\t%s\t=  %s  \n", "%s = %s # it's $not \"read\n", "%s = \\\n%s\n\n"), key, value)
}

// text returns awkward text as one of the ways to protect it.
func (a *author) text() string {
	text, quote := awkwardText("", 12).Draw(a.T, "text"), a.pick(`"`, "'", "`", "")
	protected := "\\" + quote
	if quote == "" {
		protected, text = "\\$#\"'` ", text+"."
	}
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(protected, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return quote + out.String() + quote
}

func (a *author) subject(prompts bool) {
	a.section("dn")
	plain := map[string]string{"C": "DE", "emailAddress": "a@b.example", "0.DC": "example", "serialNumber": "12-3", "dnQualifier": "q"}
	for _, key := range a.some(1, "CN", "commonName", "C", "ST", "L", "0.O", "1.O", "OU", "+UID", "2.+OU", "emailAddress",
		"0.DC", "serialNumber", "dnQualifier", "title", "GN", "x.2.5.4.17", "ownAttribute") {
		value := plain[key]
		if value == "" {
			value = a.text()
		}
		if prompts {
			a.set(key, "A question")
			key += a.pick("_default", "_value")
		}
		a.set(key, value)
	}
	a.section("attributes")
	for _, key := range a.some(0, "challengePassword", "unstructuredName") {
		if a.set(key, a.text()); prompts {
			a.set(key+"_default", a.text())
		}
	}
}

func (a *author) names() string {
	names := []string{
		"DNS:etcd1", "DNS:Etcd2.Example.COM", "DNS:*.example.com", "DNS:dot.example.", "DNS:_srv.example", "IP:10.0.0.1",
		"IP:::1", "IP:2001:DB8:0:0:0:0:0:1", "IP:::ffff:10.0.0.2", "email:a@b.example", "email:copy", "URI:spiffe://a/b",
		"RID:1.2.3.4", "dirName:directory", "otherName:msUPN;UTF8:a@b", "otherName:1.2.3;INT:0x80",
	}
	if a.maybe() {
		return a.list(names...)
	}
	for _, name := range a.some(1, names...) {
		kind, value, _ := strings.Cut(name, ":")
		key := kind + a.pick("", ".1", ".2", ".x") // some repeat
		if a.maybe() {
			a.section("alt names")
			a.set(key, value)
		} else {
			fmt.Fprintf(&a.body, "[alt names]\n%s = replaced.example\n%[1]s = '%s'\n", key, value)
		}
	}
	return "@alt names"
}

func (a *author) extensions(selfSigned bool) [][2]string {
	issuerNames := "URI:http://ca.example/, DNS:ca.example"
	if selfSigned && a.maybe() {
		issuerNames = "issuer:copy"
	}
	extensions := [][2]string{
		{"subjectAltName", a.names()},
		{"basicConstraints", a.pick("CA:FALSE", "CA:true", "CA:TRUE, pathlen:0", "pathlen:0x100,CA:y", "@constraints")},
		{"keyUsage", a.list("digitalSignature", "Non Repudiation", "keyEncipherment", "keyCertSign", "cRLSign", "decipherOnly")},
		{"extendedKeyUsage", a.list("serverAuth", "clientAuth", "TLS Web Client Authentication", "1.2.3.4", "ownUsage", "msEFS")},
		{"subjectKeyIdentifier", a.pick("hash", "01:AB:cd:04", "0a0b0c")},
		{"issuerAltName", issuerNames},
		{"nsCertType", a.list("client", "server", "objCA", "S/MIME")},
		{"nsComment", a.text()},
		{"authorityInfoAccess", a.list("OCSP;URI:http://ocsp.example", "caIssuers;URI:http://ca.example/ca.der")},
		{"crlDistributionPoints", a.list("URI:http://a.example/crl", "URI:ldap://b.example")},
		{"nameConstraints", a.list("permitted;DNS:.example.com", "excluded;IP:10.0.0.0/255.0.0.0", "permitted;email:.example", "permitted;IP:::/ffff::")},
		{"certificatePolicies", a.list("1.2.3.4", "anyPolicy", "@policy", "2.25.329800735698586629295641978511506172918")},
		{"tlsfeature", a.list("status_request", "status_request_v2", "300")},
		{"noCheck", "ignored"},
		{"inhibitAnyPolicy", a.pick("0", "200")},
		{"1.2.3.5", a.pick("DER:05:00", "DER: 0101ff", "ASN1:UTF8String:some text", "ASN1:NULL", "ASN1:BOOL:TRUE", "ASN1:BMP:abc")},
		{"ownExtension", a.pick("ASN1:IA5:a", "ASN1:PRINTABLESTRING:b", "ASN1:OID:serverAuth", "ASN1:OCT:c", "ASN1:INTEGER:-5")},
	}
	extensions = rapid.Permutation(extensions).Draw(a.T, "extensions")[:rapid.IntRange(1, len(extensions)).Draw(a.T, "count")]
	if selfSigned && a.maybe() { // last, because OpenSSL 3.0 overlooks a subjectKeyIdentifier that follows it
		extensions = append(extensions, [2]string{"authorityKeyIdentifier", a.pick("keyid", "keyid,issuer", "keyid:always,issuer", "issuer:always,keyid:always", "none")})
	}
	for i := range extensions {
		if extensions[i][1] == "issuer:copy" && !slices.ContainsFunc(extensions[:i], func(e [2]string) bool { return e[0] == "subjectAltName" }) {
			extensions[i][1] = "DNS:ca.example"
		}
		if extensions[i][1] != "none" {
			extensions[i][1] = a.pick("", "", "critical,", "critical, ") + extensions[i][1]
		}
	}
	return extensions
}

const sharedSections = `
[oids]
ownAttribute = 1.2.3.6
ownUsage = 1.2.3.7
ownExtension = 1.2.3.8
[directory]
C = FR
O = etcd
+OU = members
[constraints]
CA = yes
pathlen = 3
[policy]
policyIdentifier = 1.2.3.9
CPS.1 = http://cps.example
`

// randomCase returns a configuration and the flags to use it with.
func randomCase(t *rapid.T) (string, opensslconf.Options) {
	a := &author{T: t}
	options := opensslconf.Options{Section: a.pick("", "other"), UTF8: a.maybe(), Batch: true}
	setting := "req_extensions"
	if a.maybe() {
		options.Purpose, setting = opensslconf.ForSelfSigned, "x509_extensions"
	}
	options.Subject = a.pick("", "", "", "/CN=etcd1", `/O=a\/b\+c+OU=é/CN=x=y/`, "/CN=/Email=x/emailAddress=a@b.example/1.2.3.6=z")
	options.Added = a.some(0, "subjectAltName = DNS:added, IP:10.9.9.9", "1.2.3.10=critical,DER:0500")

	prompts := a.maybe()
	a.subject(prompts)
	extensions := a.extensions(options.Purpose == opensslconf.ForSelfSigned)
	for _, extension := range extensions {
		a.section("ext")
		a.set(extension[0], extension[1])
	}

	a.section(map[string]string{"": "req", "other": "other"}[options.Section])
	a.set("distinguished_name", "dn")
	a.set("attributes", "attributes")
	a.set("utf8", a.pick("yes", "no"))
	if a.maybe() {
		options.Extensions = "ext"
	} else {
		a.set(setting, "ext")
	}
	if a.maybe() {
		a.section("default") // settings fall back on it
	}
	if !prompts {
		a.set("prompt", "no")
	}
	if a.maybe() {
		a.set("string_mask", a.pick("utf8only", "default", "pkix", "nombstr", "MASK:0x2002"))
	}
	conf := a.pick("", "\ufeff") + "oid_section = oids\n" + a.variables.String() + a.body.String() + sharedSections
	return strings.ReplaceAll(conf, "\n", a.pick("\n", "\r\n")), options
}
