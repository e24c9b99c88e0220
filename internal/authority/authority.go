// Package authority finds out which CAs a directory trusts, and who can sign under them.
package authority

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/signer"
)

// Authority is one CA as a run finds it.
type Authority struct {
	*spec.Authority
	// Trusted is what the CA file holds, or will hold after this run. It is empty where there is no CA.
	Trusted  []*x509.Certificate
	Stored   bool // the CA file exists
	CRL      *x509.RevocationList
	CRLErr   error // why there is a file and no CRL
	CRLIsPEM bool

	// Signer is nil for an external CA. Chain starts with the certificate that it signs under.
	Signer   signer.Signer
	Chain    []*x509.Certificate
	IsPlugin bool
	Locked   bool // there is a key, which needs a passphrase that only a prompt can give
}

// Load reads what the directory, or else --ca-cert, trusts. It opens no key.
func Load(dir *store.Dir, place *spec.Authority, source *Source) (*Authority, error) {
	ca := &Authority{Authority: place}
	file, err := dir.Read(place.Cert, pki.MaxFileSize)
	if err == nil && file != nil {
		ca.Stored = true
		ca.Trusted, err = pki.ParseCertificates(file.Data)
	}
	if err != nil {
		return nil, fault.Errorf("cannot read the CA %s: %w", dir.Path(place.Cert), err).
			Hint("restore it from a backup or from any member; sanmint never replaces a CA")
	}
	given, err := source.Certificates()
	if err != nil {
		return nil, err
	}
	if !ca.Stored {
		ca.Trusted = given
	} else if given != nil && !Overlap(given, ca.Trusted) {
		return nil, ca.foreign(dir, source.CertFile)
	}
	if file, err = dir.Read(place.CRLFile(), maxCRLSize); err == nil && file != nil {
		ca.CRL, err = pki.ParseRevocationList(file.Data)
		ca.CRLIsPEM = err == nil && !bytes.HasPrefix(file.Data, ca.CRL.Raw)
	}
	if err != nil {
		ca.CRLErr = fault.Errorf("cannot read the revocation list %s: %w", dir.Path(place.CRLFile()), err).
			Hint("restore it from any member; or remove it, and sanmint issue lists again what sanmint revoked")
	}
	return ca, nil
}

// maxCRLSize holds over a million serial numbers.
const maxCRLSize = 64 << 20

// Certificates returns what --ca-cert holds, or nil.
func (s *Source) Certificates() ([]*x509.Certificate, error) {
	if s.CertFile == "" {
		return nil, nil
	}
	data, err := textfile.ReadFileBytes(s.CertFile, pki.MaxFileSize)
	if err != nil {
		return nil, fault.Errorf("--ca-cert: %w", err).Hint("give the path of the CA's certificate")
	}
	certs, err := pki.ParseCertificates(data)
	if err != nil {
		return nil, fault.Errorf("--ca-cert %s: %w", s.CertFile, err).Hint("give the CA's certificate, or its chain, in PEM")
	}
	for _, cert := range certs {
		if err := checkIsCA(cert); err != nil {
			return nil, fmt.Errorf("--ca-cert %s: %w", s.CertFile, err)
		}
	}
	return certs, nil
}

func (a *Authority) foreign(dir *store.Dir, who string) error {
	return fault.Errorf("the CA of %s is not in %s", who, dir.Path(a.Cert)).
		Hint("use the CA that the cluster trusts, or move the cluster to this one with sanmint ca rotate")
}

// Overlap reports whether two bundles have a certificate in common.
func Overlap(a, b []*x509.Certificate) bool {
	return slices.ContainsFunc(a, func(cert *x509.Certificate) bool { return slices.ContainsFunc(b, cert.Equal) })
}

// Exists reports whether there is a CA at all.
func (a *Authority) Exists() bool { return len(a.Trusted) > 0 }

// Current returns the CA that signs, or where that is not known, the first trusted one.
func (a *Authority) Current() *x509.Certificate {
	if len(a.Chain) > 0 {
		return a.Chain[0]
	}
	return a.Trusted[0]
}

// NotAfter returns when the signing chain ends, which no leaf may outlive; or zero without a CA.
func (a *Authority) NotAfter() time.Time {
	var end time.Time
	for _, cert := range a.Chain {
		if end.IsZero() || cert.NotAfter.Before(end) {
			end = cert.NotAfter
		}
	}
	if len(a.Chain) == 0 && len(a.Trusted) == 1 {
		return a.Trusted[0].NotAfter
	}
	return end
}

// Intermediates returns what a leaf's file carries after the leaf.
func (a *Authority) Intermediates() []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(a.Chain), pki.IsSelfSigned)
}

// CheckPins refuses a run unless each fingerprint is that of a trusted CA.
func CheckPins(authorities []*Authority, fingerprints []string, source string) error {
	for _, fingerprint := range fingerprints {
		var found []string
		matched := false
		for _, ca := range authorities {
			for _, cert := range ca.Trusted {
				matched = matched || pki.HasFingerprint(cert, fingerprint)
				found = append(found, fmt.Sprintf("%s has %s", ca.Cert, pki.Fingerprint(cert)))
			}
		}
		if len(found) == 0 {
			found = []string{"there is no CA here"}
		}
		if !matched {
			return fault.Errorf("%s asks for the CA %q, but %s", source, fingerprint, strings.Join(found, ", ")).
				Hint("use the directory that holds the cluster's CA; after a rotation, update the fingerprint")
		}
	}
	return nil
}
