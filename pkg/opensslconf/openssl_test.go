package opensslconf_test

import (
	"crypto/x509"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
)

// openssl is one real OpenSSL, with a directory that holds key.pem.
type openssl struct {
	*testing.T
	version, path, dir string
}

func eachOpenSSL(t *testing.T, test func(o openssl)) {
	t.Helper()
	for _, version := range testkit.OpenSSLVersions {
		t.Run(version, func(t *testing.T) {
			o := openssl{t, version, testkit.Program(t, "openssl-"+version), t.TempDir()}
			o.run("genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", "key.pem")
			test(o)
		})
	}
}

func (o openssl) run(args ...string) string {
	o.Helper()
	return testkit.Run(o.T, o.dir, append([]string{o.path}, args...)...)
}

// req runs openssl req on a configuration. What it makes is on standard output, in DER.
func (o openssl) req(conf string, args ...string) testkit.Result {
	o.Helper()
	path := testkit.WriteFile(o.T, o.dir, "openssl.conf", conf)
	return testkit.Try(o.T, o.dir, append([]string{o.path, "req", "-new", "-key", "key.pem", "-config", path, "-outform", "DER"}, args...)...)
}

// request returns what openssl req makes of a configuration that it must accept.
func (o openssl) request(t *rapid.T, conf []byte, args ...string) *x509.CertificateRequest {
	result := o.req(string(conf), args...)
	request, err := x509.ParseCertificateRequest([]byte(result.Stdout))
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, result.Stderr, conf)
	}
	return request
}
