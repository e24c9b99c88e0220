package opensslconf_test

import (
	"crypto/x509"
	"flag"
	"path/filepath"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
)

// openssl is one real OpenSSL, with a directory that holds key.pem.
type openssl struct {
	*testing.T
	path, dir string
}

func eachOpenSSL(t *testing.T, test func(o openssl)) {
	t.Helper()
	for _, version := range testkit.OpenSSLVersions {
		t.Run(version, func(t *testing.T) {
			o := openssl{t, testkit.Program(t, "openssl-"+version), t.TempDir()}
			o.run("genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", "key.pem")
			test(o)
		})
	}
}

func (o openssl) run(args ...string) string {
	o.Helper()
	return testkit.Run(o.T, o.dir, append([]string{o.path}, args...)...)
}

// request returns what openssl req makes of a configuration, or its complaint.
func (o openssl) request(conf []byte, args ...string) (*x509.CertificateRequest, string) {
	o.Helper()
	path := testkit.WriteFile(o.T, o.dir, "openssl.conf", string(conf))
	args = append([]string{o.path, "req", "-new", "-key", "key.pem", "-config", filepath.Base(path), "-outform", "DER"}, args...)
	result := testkit.Try(o.T, o.dir, args...)
	if result.Code != 0 {
		return nil, result.Stderr
	}
	request, err := x509.ParseCertificateRequest([]byte(result.Stdout))
	testkit.Must(o.T, err)
	return request, ""
}

// check runs a property on a fixed seed, unless the command line asks for another.
func check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value.String(); seed == "0" || seed == "1" {
		testkit.Must(t, flag.Set("rapid.seed", "1"))
		testkit.Must(t, flag.Set("rapid.checks", strconv.Itoa(cases)))
	}
	rapid.Check(t, property)
}
