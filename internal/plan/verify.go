package plan

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/signer"
)

// clockSlack is how far a signer's clock may be from ours.
const clockSlack = pki.Backdate

// Verify holds a signer's answer against the request and the CA. It reports whether the certificate
// ends earlier than asked, which is the only difference that it lets pass. For a certificate made
// inProcess, crypto/x509 has checked the signature already.
func Verify(cert, issuer *x509.Certificate, request *signer.Request, inProcess bool, now time.Time) (shorter bool, err error) {
	asked := &request.Spec
	if !bytes.Equal(cert.RawSubjectPublicKeyInfo, request.PublicKey) {
		return false, errors.New("is for another key")
	}
	if !inProcess && !pki.IssuedBy(cert, issuer) {
		return false, fmt.Errorf("names %q as its issuer, but the CA's key did not sign it", cert.Issuer)
	}
	if difference := difference(certificateClaims(cert), claimsOf(asked)); difference != "" {
		return false, errors.New(difference)
	}
	if cert.KeyUsage != asked.KeyUsage {
		return false, fmt.Errorf("has key usage bits %#x, not %#x", int(cert.KeyUsage), int(asked.KeyUsage))
	}
	if cert.NotAfter.After(issuer.NotAfter) || cert.NotAfter.After(asked.NotAfter.Add(clockSlack)) {
		return false, fmt.Errorf("lasts until %s, which is longer than asked", pki.Date(cert.NotAfter))
	}
	return cert.NotAfter.Before(asked.NotAfter.Add(-time.Hour)), checkValidNow(cert, now)
}

func checkValidNow(cert *x509.Certificate, now time.Time) error {
	if now.After(cert.NotAfter) || now.Add(clockSlack).Before(cert.NotBefore) {
		return fmt.Errorf("is valid only from %s to %s", cert.NotBefore.Format(time.RFC3339), cert.NotAfter.Format(time.RFC3339))
	}
	return nil
}
