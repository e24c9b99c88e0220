// Package signertest holds what the tests of every signer plugin share.
package signertest

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/signer"
)

// Faulty is the package of a plugin that misbehaves on request.
const Faulty = "./pkg/signer/testdata/sanmint-signer-faulty"

// Install builds a plugin and puts it on PATH, and sets further variables, for the rest of the test.
func Install(tb testing.TB, pkg string, env ...string) string {
	tb.Helper()
	program := testkit.Build(tb, pkg)
	tb.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		tb.Setenv(name, value)
	}
	return program
}

// Launch starts a plugin for the rest of the test.
func Launch(tb testing.TB, config signer.Config) *signer.Plugin {
	tb.Helper()
	plugin, err := signer.Launch(tb.Context(), config)
	testkit.Must(tb, err)
	tb.Cleanup(plugin.Close)
	return plugin
}

// Failure returns the error that a plugin gives on its way to a certificate.
func Failure(tb testing.TB, config signer.Config) string {
	tb.Helper()
	plugin, err := signer.Launch(tb.Context(), config)
	if err == nil {
		defer plugin.Close()
		_, err = plugin.Sign(tb.Context(), Requests(tb)[:1])
	}
	if err == nil {
		tb.Fatalf("%v signed, and should have failed", config)
	}
	return err.Error()
}

// Requests returns the kinds of certificate that the profiles ask for.
func Requests(tb testing.TB) []signer.Request {
	tb.Helper()
	client := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	server := signer.Spec{
		Usages:      []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost", "etcd1", "*.etcd.example.com"},
		IPAddresses: []net.IP{net.IPv4(10, 0, 0, 1), net.IPv6loopback},
	}
	return []signer.Request{
		request(tb, "member", "ecdsa-p256", pkix.Name{CommonName: "etcd-member-etcd1"}, server),
		request(tb, "no-sans", "rsa-2048", pkix.Name{CommonName: "etcd-admin-etcd1"}, signer.Spec{Usages: client}),
		request(tb, "no-cn", "ed25519", pkix.Name{Organization: []string{"patroni"}}, signer.Spec{Usages: client}),
		request(tb, "masters", "ecdsa-p384", pkix.Name{CommonName: "kubernetes-super-admin", Organization: []string{"system:masters"}}, signer.Spec{Usages: client}),
		request(tb, "kubelet", "ecdsa-p256", pkix.Name{CommonName: "system:node:n1", Organization: []string{"system:nodes"}}, signer.Spec{Usages: client}),
		request(tb, "mail-cn", "ecdsa-p256", pkix.Name{CommonName: "ops@example.com"}, signer.Spec{Usages: client}),
		request(tb, "no-subject", "ecdsa-p256", pkix.Name{}, server),
		request(tb, "no-usages", "ecdsa-p256", pkix.Name{CommonName: "adopted"}, signer.Spec{}),
	}
}

func request(tb testing.TB, name string, keyType pki.KeyType, subject pkix.Name, spec signer.Spec) signer.Request {
	tb.Helper()
	key, err := pki.GenerateKey(keyType)
	testkit.Must(tb, err)
	spec.Subject, err = asn1.Marshal(subject.ToRDNSequence())
	testkit.Must(tb, err)
	spec.KeyUsage = signer.KeyUsageFor(key.Public(), spec.Usages...)
	spec.NotBefore, spec.NotAfter = pki.Validity(time.Now(), 365)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	testkit.Must(tb, err)
	csr, err := spec.CSR(key)
	testkit.Must(tb, err)
	return signer.Request{Name: name, Spec: spec, PublicKey: public, CSR: csr}
}

// Authority returns the CA that signs.
func Authority(tb testing.TB, s signer.Signer) *x509.Certificate {
	tb.Helper()
	chain, err := s.Authority(tb.Context())
	testkit.Must(tb, err)
	ca, err := x509.ParseCertificate(chain[0])
	testkit.Must(tb, err)
	return ca
}

// SignsAsAsked fails the test unless each certificate says what its request does, up to the CA's expiry.
func SignsAsAsked(tb testing.TB, s signer.Signer, requests []signer.Request) []*x509.Certificate {
	tb.Helper()
	ca := Authority(tb, s)
	answers, err := s.Sign(tb.Context(), requests)
	testkit.Must(tb, err)
	certs := make([]*x509.Certificate, len(requests))
	for i, request := range requests {
		certs[i], err = x509.ParseCertificate(answers[i])
		testkit.Must(tb, err)
		want := request.Spec.Template()
		end := slices.MinFunc([]time.Time{want.NotAfter, ca.NotAfter}, time.Time.Compare)
		if early := end.Sub(certs[i].NotAfter); early < 0 || early > 2*time.Minute {
			tb.Errorf("%s ends at %v, want %v", request.Name, certs[i].NotAfter, end)
		}
		if got, want := describe(certs[i]), describe(want); got != want {
			tb.Errorf("%s:\n got %s\nwant %s", request.Name, got, want)
		}
		if !bytes.Equal(certs[i].RawSubjectPublicKeyInfo, request.PublicKey) || !pki.IssuedBy(certs[i], ca) {
			tb.Errorf("%s has another key or issuer", request.Name)
		}
	}
	return certs
}

func describe(c *x509.Certificate) string {
	return fmt.Sprintf("%q %v %v %v %v %v %v CA=%v",
		c.RawSubject, c.DNSNames, c.IPAddresses, c.EmailAddresses, c.URIs, c.KeyUsage, c.ExtKeyUsage, c.IsCA)
}

// Revokes fails the test unless the signer returns a CRL of its CA that lists exactly these certificates.
func Revokes(tb testing.TB, s signer.Signer, certs ...*x509.Certificate) {
	tb.Helper()
	list := signer.RevocationList{Number: 1, ThisUpdate: time.Now(), NextUpdate: time.Now().Add(time.Hour)}
	var got, want []string
	for _, cert := range certs {
		list.Entries = append(list.Entries, x509.RevocationListEntry{SerialNumber: cert.SerialNumber, RevocationTime: time.Now()})
		want = append(want, cert.SerialNumber.String())
	}
	der, err := s.Revoke(tb.Context(), list)
	testkit.Must(tb, err)
	crl, err := x509.ParseRevocationList(der)
	testkit.Must(tb, err)
	testkit.Must(tb, crl.CheckSignatureFrom(Authority(tb, s)))
	for _, entry := range crl.RevokedCertificateEntries {
		got = append(got, entry.SerialNumber.String())
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		tb.Fatalf("the CRL lists %v, want %v", got, want)
	}
}

// NoProcessLeft waits until the processes whose IDs are in the file have ended.
func NoProcessLeft(tb testing.TB, pidFile string) {
	tb.Helper()
	pids := strings.Fields(testkit.ReadFile(tb, pidFile))
	if len(pids) == 0 {
		tb.Fatalf("%s names no process", pidFile)
	}
	deadline := time.Now().Add(30 * time.Second)
	for _, pid := range pids {
		for isRunning(tb, pid) {
			if time.Now().After(deadline) {
				tb.Fatalf("process %s of %v is still running", pid, pids)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// isRunning does not count a zombie: a container's first process may never collect it.
func isRunning(tb testing.TB, pid string) bool {
	tb.Helper()
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		return testkit.Try(tb, "", "kill", "-0", pid).Code == 0
	}
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}
