package signer

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/bits"
	"net"
	"net/url"
	"slices"
	"time"

	"golang.org/x/crypto/cryptobyte"
	cryptoasn1 "golang.org/x/crypto/cryptobyte/asn1"
)

// Spec is everything that a leaf certificate says, apart from its key, serial number and issuer.
type Spec struct {
	Subject        []byte // DER
	DNSNames       []string
	IPAddresses    []net.IP
	EmailAddresses []string
	URIs           []*url.URL
	KeyUsage       x509.KeyUsage
	Usages         []x509.ExtKeyUsage
	OtherUsages    []asn1.ObjectIdentifier // extended usages that crypto/x509 has no name for
	Extensions     []pkix.Extension        // further extensions; each replaces a derived one with its ID
	NotBefore      time.Time
	NotAfter       time.Time
}

// The extensions that a Spec's own fields stand for (RFC 5280, section 4.2.1).
var (
	OIDKeyUsage         = asn1.ObjectIdentifier{2, 5, 29, 15}
	OIDSubjectAltName   = asn1.ObjectIdentifier{2, 5, 29, 17}
	OIDBasicConstraints = asn1.ObjectIdentifier{2, 5, 29, 19}
	OIDExtKeyUsage      = asn1.ObjectIdentifier{2, 5, 29, 37}
)

// KeyUsageFor returns the key usage that TLS needs of a leaf with this key and these extended usages.
// Only RSA keys encipher, and a client's never does (RFC 5280, section 4.2.1.12).
func KeyUsageFor(public crypto.PublicKey, usages ...x509.ExtKeyUsage) x509.KeyUsage {
	clientOnly := slices.Equal(slices.Compact(slices.Clone(usages)), []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth})
	if _, isRSA := public.(*rsa.PublicKey); isRSA && !clientOnly {
		return x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment
	}
	return x509.KeyUsageDigitalSignature
}

// Template returns the spec as crypto/x509 takes it.
func (s *Spec) Template() *x509.Certificate {
	return &x509.Certificate{
		RawSubject:            s.Subject,
		DNSNames:              s.DNSNames,
		IPAddresses:           s.IPAddresses,
		EmailAddresses:        s.EmailAddresses,
		URIs:                  s.URIs,
		KeyUsage:              s.KeyUsage,
		ExtKeyUsage:           s.Usages,
		UnknownExtKeyUsage:    s.OtherUsages,
		ExtraExtensions:       s.Extensions,
		NotBefore:             s.NotBefore,
		NotAfter:              s.NotAfter,
		BasicConstraintsValid: true,
	}
}

// CSR returns a DER request, signed by key, for the spec's subject, names, usages and extensions.
func (s *Spec) CSR(key crypto.Signer) ([]byte, error) {
	extensions := slices.Clone(s.Extensions)
	for _, usage := range s.usageExtensions() {
		if !slices.ContainsFunc(s.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(usage.Id) }) {
			extensions = append(extensions, usage)
		}
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		RawSubject:      s.Subject,
		DNSNames:        s.DNSNames,
		IPAddresses:     s.IPAddresses,
		EmailAddresses:  s.EmailAddresses,
		URIs:            s.URIs,
		ExtraExtensions: extensions,
	}, key)
	if err != nil {
		return nil, fmt.Errorf("cannot make the request: %w", err)
	}
	return der, nil
}

// UsageOIDs returns all of the spec's extended usages.
func (s *Spec) UsageOIDs() []x509.OID {
	oids := make([]x509.OID, 0, len(s.Usages)+len(s.OtherUsages))
	for _, usage := range s.Usages {
		oids = append(oids, usage.OID())
	}
	for _, other := range s.OtherUsages {
		if oid, err := x509.OIDFromASN1OID(other); err == nil {
			oids = append(oids, oid)
		}
	}
	return oids
}

// usageExtensions encodes the usages, for which crypto/x509 has no field in a request.
func (s *Spec) usageExtensions() []pkix.Extension {
	var extensions []pkix.Extension
	if s.KeyUsage != 0 {
		extensions = append(extensions, pkix.Extension{Id: OIDKeyUsage, Critical: true, Value: MarshalKeyUsage(s.KeyUsage)})
	}
	if oids := s.UsageOIDs(); len(oids) > 0 {
		var der cryptobyte.Builder
		der.AddASN1(cryptoasn1.SEQUENCE, func(list *cryptobyte.Builder) {
			for _, oid := range oids {
				content, _ := oid.MarshalBinary()
				list.AddASN1(cryptoasn1.OBJECT_IDENTIFIER, func(b *cryptobyte.Builder) { b.AddBytes(content) })
			}
		})
		extensions = append(extensions, pkix.Extension{Id: OIDExtKeyUsage, Value: der.BytesOrPanic()})
	}
	return extensions
}

// MarshalKeyUsage returns the value of a keyUsage extension.
func MarshalKeyUsage(usage x509.KeyUsage) []byte {
	mask := uint(usage)
	flags := asn1.BitString{BitLength: bits.Len(mask), Bytes: make([]byte, (bits.Len(mask)+7)/8)}
	for bit := range flags.BitLength {
		if mask&(1<<bit) != 0 {
			flags.Bytes[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	der, _ := asn1.Marshal(flags) // a BitString always encodes
	return der
}
