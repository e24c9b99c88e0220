// Package doctortest makes the faulty certificates that sanmint itself refuses to make.
package doctortest

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"path/filepath"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Change alters a certificate before it is signed.
type Change func(*x509.Certificate)

// Names sets the SANs, each of the type that its form says.
func Names(values ...string) Change {
	return func(c *x509.Certificate) {
		var names []sans.Name
		for _, value := range values {
			name, _ := sans.Parse(value)
			names = append(names, name)
		}
		c.DNSNames, c.IPAddresses = sans.ToX509(names)
	}
}

// DNSNames sets the SANs, all as DNS names.
func DNSNames(values ...string) Change {
	return func(c *x509.Certificate) { c.DNSNames, c.IPAddresses = values, nil }
}

// CommonName sets the subject.
func CommonName(name string) Change {
	return func(c *x509.Certificate) { c.Subject = pkix.Name{CommonName: name} }
}

// Days sets the validity, in days from now.
func Days(from, to int) Change {
	return func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter = time.Now().AddDate(0, 0, from), time.Now().AddDate(0, 0, to)
	}
}

// ServerOnly takes clientAuth away.
func ServerOnly(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }

// ClientOnly takes serverAuth away.
func ClientOnly(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }

// Issuer is a certificate with its key. It writes what it signs to its directory.
type Issuer struct {
	etcdtest.TLS
	Certificate *x509.Certificate
	Dir         string

	tb  testing.TB
	key crypto.Signer
}

// NewCA writes a root to NAME.pem and NAME-key.pem in dir.
func NewCA(tb testing.TB, dir, name string, changes ...Change) *Issuer {
	tb.Helper()
	return (&Issuer{tb: tb, Dir: dir}).Intermediate(name, changes...)
}

// Intermediate writes a CA below this one.
func (i *Issuer) Intermediate(name string, changes ...Change) *Issuer {
	i.tb.Helper()
	return i.Leaf(name, append([]Change{Days(-100, 3650), Names(), func(c *x509.Certificate) {
		c.IsCA, c.ExtKeyUsage, c.KeyUsage = true, nil, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
	}}, changes...)...)
}

// Leaf writes NAME.pem and NAME-key.pem: unless changed, a healthy server and client certificate for 127.0.0.1.
func (i *Issuer) Leaf(name string, changes ...Change) *Issuer {
	i.tb.Helper()
	template := &x509.Certificate{
		KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, change := range append([]Change{CommonName(filepath.Base(name)), Days(-1, 365), Names("127.0.0.1")}, changes...) {
		change(template)
	}
	key, err := pki.GenerateKey(pki.DefaultKeyType)
	testkit.Must(i.tb, err)
	parent, signer := i.Certificate, i.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	testkit.Must(i.tb, err)
	made := &Issuer{tb: i.tb, Dir: i.Dir, key: key}
	made.Certificate, err = x509.ParseCertificate(der)
	testkit.Must(i.tb, err)
	keyPEM, err := pki.EncodeKey(key)
	testkit.Must(i.tb, err)
	made.Cert = testkit.WriteFile(i.tb, i.Dir, name+".pem", string(pki.EncodeCertificates(made.Certificate)))
	made.Key = testkit.WriteFile(i.tb, i.Dir, name+"-key.pem", string(keyPEM))
	if made.CA = i.CA; i.Certificate == nil {
		made.CA = made.Cert
	}
	return made
}

// CRL writes a version 2 list to a file of that name: PEM if it ends in .pem, otherwise DER.
func (i *Issuer) CRL(name string, revoked ...*Issuer) string {
	i.tb.Helper()
	list := &x509.RevocationList{Number: i.Certificate.SerialNumber, ThisUpdate: time.Now(), NextUpdate: time.Now().Add(time.Hour)}
	for _, leaf := range revoked {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
			x509.RevocationListEntry{SerialNumber: leaf.Certificate.SerialNumber, RevocationTime: time.Now()})
	}
	data, err := x509.CreateRevocationList(rand.Reader, list, i.Certificate, i.key)
	testkit.Must(i.tb, err)
	if filepath.Ext(name) == ".pem" {
		data = pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: data})
	}
	return testkit.WriteFile(i.tb, i.Dir, name, string(data))
}
