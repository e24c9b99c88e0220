package opensslconf_test

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/opensslconf"
)

// made is what OpenSSL encoded. It is taken apart here, because crypto/x509 refuses some of it.
type made struct {
	opensslconf.Request
	publicKey []byte
	serial    *big.Int
}

func takeApart(tb testing.TB, der []byte, selfSigned bool) made {
	tb.Helper()
	decode := func(der []byte, into any) {
		_, err := asn1.Unmarshal(der, into)
		testkit.Must(tb, err)
	}
	var result made
	if selfSigned {
		var cert struct {
			Content struct {
				Version                                   int `asn1:"optional,explicit,tag:0"`
				Serial                                    *big.Int
				Algorithm, Issuer, Validity, Subject, Key asn1.RawValue
				Extensions                                []pkix.Extension `asn1:"optional,explicit,tag:3"`
			}
		}
		decode(der, &cert)
		result.Subject, result.Extensions = cert.Content.Subject.FullBytes, cert.Content.Extensions
		result.publicKey, result.serial = cert.Content.Key.FullBytes, cert.Content.Serial
		return result
	}
	var request struct {
		Content struct {
			Version      int
			Subject, Key asn1.RawValue
			Attributes   []asn1.RawValue `asn1:"tag:0"`
		}
	}
	decode(der, &request)
	result.Subject, result.publicKey = request.Content.Subject.FullBytes, request.Content.Key.FullBytes
	for _, raw := range request.Content.Attributes {
		var attribute struct {
			ID     asn1.ObjectIdentifier
			Values asn1.RawValue
		}
		if decode(raw.FullBytes, &attribute); attribute.ID.String() == "1.2.840.113549.1.9.14" {
			decode(attribute.Values.Bytes, &result.Extensions)
		} else {
			result.Attributes = append(result.Attributes, raw.FullBytes)
		}
	}
	return result
}

func describe(r *opensslconf.Request) string {
	var lines []string
	for _, attribute := range r.Attributes {
		lines = append(lines, fmt.Sprintf("attribute %x", attribute))
	}
	for _, extension := range r.Extensions {
		lines = append(lines, fmt.Sprintf("%v critical=%v %x", extension.Id, extension.Critical, extension.Value))
	}
	slices.Sort(lines) // their order means nothing, and OpenSSL 4.0 changes it
	return fmt.Sprintf("subject %x\n%s\n", r.Subject, strings.Join(lines, "\n"))
}

func flags(o opensslconf.Options) []string {
	var args []string
	add := func(wanted bool, words ...string) {
		if wanted {
			args = append(args, words...)
		}
	}
	selfSigned := o.Purpose == opensslconf.ForSelfSigned
	add(selfSigned, "-x509")
	add(o.UTF8, "-utf8")
	add(o.Batch, "-batch")
	add(o.Section != "", "-section", o.Section)
	add(o.Subject != "", "-subj", o.Subject)
	add(o.Extensions != "" && selfSigned, "-extensions", o.Extensions)
	add(o.Extensions != "" && !selfSigned, "-reqexts", o.Extensions)
	for _, added := range o.Added {
		add(true, "-addext", added)
	}
	return args
}

// compare returns how Request differs from OpenSSL on a file, and whether OpenSSL took the file at all.
func (o openssl) compare(conf string, options opensslconf.Options) (difference string, accepted bool) {
	o.Helper()
	result := o.req(conf, flags(options)...)
	if result.Code != 0 {
		return result.Stderr, false
	}
	theirs := takeApart(o, []byte(result.Stdout), options.Purpose == opensslconf.ForSelfSigned)
	options.PublicKey, options.Serial = theirs.publicKey, theirs.serial
	ours, err := request(conf, options)
	if err != nil {
		return err.Error(), true
	}
	if o.version == "4.0" && options.Purpose == opensslconf.ForSelfSigned {
		ours.Extensions, theirs.Extensions = agreedOn(conf, ours.Extensions), agreedOn(conf, theirs.Extensions)
	}
	if got, want := describe(ours), describe(&theirs.Request); got != want {
		return "sanmint:\n" + got + "openssl:\n" + want, true
	}
	return "", true
}

// agreedOn leaves out the key identifiers of a self-signed certificate that the file does not insist
// on. OpenSSL 3.0 and 4.0 differ there, and Request follows 3.0.
func agreedOn(conf string, extensions []pkix.Extension) []pkix.Extension {
	return slices.DeleteFunc(extensions, func(e pkix.Extension) bool {
		return (e.Id.String() == "2.5.29.14" && !strings.Contains(conf, "subjectKeyIdentifier")) ||
			(e.Id.String() == "2.5.29.35" && !strings.Contains(conf, "keyid:always"))
	})
}

func request(conf string, options opensslconf.Options) (*opensslconf.Request, error) {
	file, err := opensslconf.Parse("openssl.conf", []byte(conf))
	if err != nil {
		return nil, err
	}
	return file.Request(options)
}

func TestRequestEqualsOpenSSLOnGeneratedFiles(t *testing.T) {
	eachOpenSSL(t, func(o openssl) {
		tried, compared := 0, 0
		testkit.Property(o.T, 250, func(t *rapid.T) {
			conf, options := randomCase(t)
			difference, accepted := o.compare(conf, options)
			if tried++; accepted {
				compared++
			}
			if accepted && difference != "" {
				t.Fatalf("%q\n%s\n%s", flags(options), conf, difference)
			}
		})
		if o.Logf("openssl took %d of %d files", compared, tried); compared < tried/2 {
			o.Error("too few to say much")
		}
	})
}

func TestSyntaxIsReadAsOpenSSLReadsIt(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFile(t, dir, "one.inc", "O = included\n[elsewhere]\nv = there\n")
	testkit.WriteFile(t, dir, "many/a.CNF", "O = from a directory")
	testkit.WriteFile(t, dir, "many/skipped.txt", "not a configuration")
	t.Setenv("CONF_TEST_DIR", dir)
	const head = "[req]\nprompt = no\ndistinguished_name = dn\n[dn]\nCN = x\n"
	eachOpenSSL(t, func(o openssl) {
		for _, tail := range []string{
			"O = a ; no comment", "O = a\\tb\\nc\\q", `O = "a\tb"'c'`, `O = "never closed # here`, "O = a\\\\\nOU = b",
			"# swallows \\\nO = a", "O = a\\", "O = a\\ ", "O = $CN$CN.${CN}", "O = 1\nOU = 2\nO = 3", "[x]\ndn::O = a",
			"O = $ENV::CONF_TEST_DIR\n.pragma = unknown:pragma\nO = a", ".pragma dollarid:on\nO = a$CN${CN}",
			".pragma dollarid : TRUE\nx::a$b = c\nO = ${x::a$b}", "default::HOME_UNSET = a\nO = $ENV::HOME_UNSET",
			".include $ENV::CONF_TEST_DIR/one.inc\nw = $v\ndn::OU = $elsewhere::w", ".include = ${ENV::CONF_TEST_DIR}/many",
			".pragma includedir:" + dir + "\n.pragma abspath:on\n.include one.inc", ".include missing.cnf",
			"x::long = " + strings.Repeat("a", 2000) + "\nO = a",
		} {
			if difference, _ := o.compare(head+tail, opensslconf.Options{}); difference != "" {
				o.Errorf("%q: %s", tail, difference)
			}
		}
		for _, tail := range []string{
			"; no comment", "O : a", "[open", "[a$b]", "O = $unset", "O = ${CN", "O = $", "O =", "C = DEU", "C = D_", "cn = a",
			".pragma dollarid", ".pragma abspath:maybe", ".pragma abspath:on\n.include one.inc", "O = " + strings.Repeat("a", 65),
		} {
			if _, err := request(head+tail, opensslconf.Options{}); err == nil || o.req(head+tail).Code == 0 {
				o.Errorf("%q: openssl and sanmint should both refuse it; sanmint said %v", tail, err)
			}
		}
	})
}

func TestKnownObjectsHaveOpenSSLsNumbers(t *testing.T) {
	conf := "[ext]\nextendedKeyUsage = " + strings.Join(opensslconf.KnownNames(), ", ")
	eachOpenSSL(t, func(o openssl) {
		if difference, _ := o.compare(conf, opensslconf.Options{Subject: "/CN=x", Extensions: "ext"}); difference != "" {
			o.Error(difference)
		}
	})
}
