package pki

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/pkg/sans"
)

// Backdate is how long before its making a certificate starts, for hosts whose clock is behind.
const Backdate = 5 * time.Minute

// Validity returns the start and end of a certificate that is made now and lasts that many days.
func Validity(now time.Time, days int) (notBefore, notAfter time.Time) {
	now = now.UTC().Truncate(time.Second)
	return now.Add(-Backdate), now.AddDate(0, 0, days)
}

// Days returns a lifetime in whole days, at least one. It counts in seconds, since a time.Duration
// ends at 292 years.
func Days(notBefore, notAfter time.Time) int {
	const day = 24 * 60 * 60
	return max(1, int((notAfter.Unix()-notBefore.Unix()+day/2)/day))
}

// Date formats a time as every message does.
func Date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// NewCA makes a self-signed CA that signs leaves and CRLs only.
func NewCA(subject pkix.Name, key crypto.Signer, now time.Time, days int) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:               subject,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	template.NotBefore, template.NotAfter = Validity(now, days)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("cannot make the CA certificate: %w", err)
	}
	return x509.ParseCertificate(der)
}

// Fingerprint returns the SHA-256 of a certificate, as "sha256:" and lower-case hex.
func Fingerprint(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.Raw)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// HasFingerprint accepts the fingerprint as Fingerprint or openssl prints it.
func HasFingerprint(cert *x509.Certificate, fingerprint string) bool {
	digits := strings.NewReplacer("sha256", "", "fingerprint=", "", ":", "", " ", "").Replace(strings.ToLower(fingerprint))
	return Fingerprint(cert) == "sha256:"+digits
}

// Names returns a certificate's DNS and IP names.
func Names(cert *x509.Certificate) []sans.Name { return sans.FromX509(cert.DNSNames, cert.IPAddresses) }

// Permits reports whether a certificate may be used for usage. One that lists none permits all.
func Permits(cert *x509.Certificate, usage x509.ExtKeyUsage) bool {
	return len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) == 0 ||
		slices.Contains(cert.ExtKeyUsage, usage) || slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageAny)
}

// IssuedBy reports whether issuer signed cert. It ignores time, so that it holds for expired ones.
func IssuedBy(cert, issuer *x509.Certificate) bool {
	// Two CAs in a rotation share a subject; their key identifiers save a wasted signature check.
	otherKey := len(cert.AuthorityKeyId) > 0 && len(issuer.SubjectKeyId) > 0 &&
		!bytes.Equal(cert.AuthorityKeyId, issuer.SubjectKeyId)
	return !otherKey && bytes.Equal(cert.RawIssuer, issuer.RawSubject) && cert.CheckSignatureFrom(issuer) == nil
}

// TrustedIssuer returns the certificate among trusted that chain, a leaf and the intermediates sent
// with it, leads to; or nil. Like IssuedBy, it ignores time.
func TrustedIssuer(chain, trusted []*x509.Certificate) *x509.Certificate {
	if issuers := Issuers(chain, trusted); issuers != nil {
		return issuers[len(issuers)-1]
	}
	return nil
}

// Issuers returns the way from a leaf's issuer up to its TrustedIssuer, or nil.
func Issuers(chain, trusted []*x509.Certificate) (issuers []*x509.Certificate) {
	cert, rest := chain[0], slices.Clone(chain[1:])
	for {
		signed := func(issuer *x509.Certificate) bool { return IssuedBy(cert, issuer) }
		if anchor := Latest(trusted, signed); anchor != nil {
			return append(issuers, anchor)
		}
		if cert = Latest(rest, signed); cert == nil {
			return nil
		}
		issuers, rest = append(issuers, cert), slices.DeleteFunc(rest, cert.Equal)
	}
}

// Latest returns the certificate that ends last among those that pass the test, or nil. A CA that was
// renewed on its key may be in a bundle twice.
func Latest(certs []*x509.Certificate, test func(*x509.Certificate) bool) (latest *x509.Certificate) {
	for _, cert := range certs {
		if (latest == nil || cert.NotAfter.After(latest.NotAfter)) && test(cert) {
			latest = cert
		}
	}
	return latest
}

// IsSelfSigned reports whether a certificate names itself as its issuer.
func IsSelfSigned(cert *x509.Certificate) bool { return bytes.Equal(cert.RawIssuer, cert.RawSubject) }
