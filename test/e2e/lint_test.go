package e2e

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"

	zx509 "github.com/zmap/zcrypto/x509"
	"github.com/zmap/zlint/v3"
	"github.com/zmap/zlint/v3/lint"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
)

const lintInventory = `[etcd]
etcd1.example.com ip=10.0.0.1 ip6=2001:db8::1 access_ip=ec2-203-0-113-7.eu-west-1.compute.amazonaws.com
`

// rfcLints are zlint's checks of RFC 5280 and of the RFCs for keys and names that it builds on.
func rfcLints(t *testing.T) lint.Registry {
	t.Helper()
	registry, err := lint.GlobalRegistry().Filter(lint.FilterOptions{
		IncludeSources: lint.SourceList{lint.RFC5280, lint.RFC5480, lint.RFC3279, lint.RFC5891, lint.RFC8813},
	})
	testkit.Must(t, err)
	return registry
}

func failedLints(t *testing.T, results *zlint.ResultSet) []string {
	t.Helper()
	var failed []string
	passed := 0
	for name, result := range results.Results {
		if result.Status >= lint.Error {
			failed = append(failed, name)
		} else if result.Status == lint.Pass {
			passed++
		}
	}
	if passed == 0 {
		t.Fatal("no lint applied")
	}
	return failed
}

func lintCertificate(t *testing.T, cert *x509.Certificate) []string {
	t.Helper()
	parsed, err := zx509.ParseCertificate(cert.Raw)
	testkit.Must(t, err)
	return failedLints(t, zlint.LintCertificateEx(parsed, rfcLints(t)))
}

func (s *etcdSite) verifyStrictly(version, purpose, name string) testkit.Result {
	s.t.Helper()
	return testkit.Try(s.t, s.dir, testkit.Program(s.t, "openssl-"+version), "verify", "-x509_strict", "-check_ss_sig",
		"-no-CApath", "-no-CAstore", "-CAfile", "ca.pem", "-purpose", purpose, name+".pem")
}

func TestLintersAcceptEveryKeyType(t *testing.T) {
	t.Parallel()
	for _, keyType := range pki.KeyTypes() {
		t.Run(keyType, func(t *testing.T) {
			t.Parallel()
			site := newEtcdSite(t, lintInventory)
			site.issue("--key-type", keyType, "--san", "*.etcd.example.com", "--days", "36500")
			site.run("issue", "db.example.com", "10.0.0.9", "--key-type", keyType)
			for _, name := range append(site.leaves(), "ca") {
				if failed := lintCertificate(t, site.certificate(name)); len(failed) > 0 {
					t.Errorf("%s fails %v", name, failed)
				}
			}
			for _, name := range site.leaves() {
				if got := pki.TypeOf(site.certificate(name).PublicKey); string(got) != keyType {
					t.Errorf("%s has a key of type %s", name, got)
				}
				for _, version := range testkit.OpenSSLVersions {
					for purpose, want := range map[string]bool{"sslclient": true, "sslserver": !strings.HasPrefix(name, "admin-")} {
						if result := site.verifyStrictly(version, purpose, name); (result.Code == 0) != want {
							t.Errorf("OpenSSL %s, %s as %s: want %v, got %s", version, name, purpose, want, result.Output())
						}
					}
				}
			}
		})
	}
}

// The control: a CA without keyUsage, as kubespray makes it.
func TestLintersRefuseACAWithoutKeyUsage(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, lintInventory)
	site.issue()
	site.alter("ca", func(cert *x509.Certificate) { cert.KeyUsage = 0 })
	// RFC 5280 allows a path length only with keyCertSign.
	if failed := lintCertificate(t, site.certificate("ca")); !slices.Contains(failed, "e_path_len_constraint_improperly_included") {
		t.Errorf("zlint found only %v", failed)
	}
	for _, version := range testkit.OpenSSLVersions {
		testkit.Contains(t, site.verifyStrictly(version, "sslserver", site.leaves()[1]).Output(), "does not include key usage extension")
	}
}
