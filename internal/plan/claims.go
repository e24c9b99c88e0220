package plan

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
	tags "golang.org/x/crypto/cryptobyte/asn1"

	"github.com/sanmint/sanmint/pkg/sans"
	"github.com/sanmint/sanmint/pkg/signer"
)

// claims is what a spec, a request or a certificate says about its holder, as texts such as
// "CN=etcd-node-a", "DNS:a" and "usage clientAuth". Comparing them is how every one of the three
// is held against another, whatever order and encoding its maker chose.
type claims []string

const claimCA = "the right to sign certificates"

func claimsOf(spec *signer.Spec) claims {
	list := subjectClaims(spec.Subject)
	list = append(list, sans.Strings(sans.FromX509(spec.DNSNames, spec.IPAddresses))...)
	for _, address := range spec.EmailAddresses {
		list = append(list, "email:"+address)
	}
	for _, uri := range spec.URIs {
		list = append(list, "URI:"+uri.String())
	}
	for _, oid := range spec.UsageOIDs() {
		list = append(list, "usage "+usageName(oid))
	}
	if spec.KeyUsage&(x509.KeyUsageCertSign|x509.KeyUsageCRLSign) != 0 {
		list = append(list, claimCA)
	}
	return list
}

func subjectClaims(der []byte) claims {
	var subject pkix.RDNSequence
	if _, err := asn1.Unmarshal(der, &subject); err != nil {
		return claims{fmt.Sprintf("the unreadable subject %x", der)}
	}
	var list claims
	for _, set := range subject {
		for _, attribute := range set {
			list = append(list, pkix.RDNSequence{{attribute}}.String())
		}
	}
	return list
}

func commonNameClaim(name string) string { return pkix.Name{CommonName: name}.String() }

func usageName(oid x509.OID) string {
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageAny} {
		if oid.Equal(usage.OID()) {
			return usage.String()
		}
	}
	return oid.String()
}

// certificateClaims returns what a certificate says.
func certificateClaims(cert *x509.Certificate) claims {
	spec := &signer.Spec{
		Subject:        cert.RawSubject,
		DNSNames:       cert.DNSNames,
		IPAddresses:    cert.IPAddresses,
		EmailAddresses: cert.EmailAddresses,
		URIs:           cert.URIs,
		KeyUsage:       cert.KeyUsage,
		Usages:         cert.ExtKeyUsage,
		OtherUsages:    cert.UnknownExtKeyUsage,
	}
	if cert.IsCA {
		spec.KeyUsage |= x509.KeyUsageCertSign
	}
	return append(claimsOf(spec), otherNames(cert.Extensions)...)
}

// otherNames returns the alternative names that crypto/x509 passes over (RFC 5280, section 4.2.1.6).
func otherNames(extensions []pkix.Extension) (list claims) {
	kinds := [...]string{0: "an otherName", 3: "an x400Address", 4: "a directoryName", 5: "an ediPartyName", 8: "a registeredID"}
	for _, extension := range extensions {
		var names, name cryptobyte.String
		if value := cryptobyte.String(extension.Value); !extension.Id.Equal(signer.OIDSubjectAltName) || !value.ReadASN1(&names, tags.SEQUENCE) {
			continue
		}
		for tag := tags.Tag(0); names.ReadAnyASN1(&name, &tag); {
			if number := int(tag & 0x1f); number < len(kinds) && kinds[number] != "" {
				list = append(list, kinds[number])
			}
		}
	}
	return list
}

// requestClaims returns what a request asks for. Extensions beyond those allowed count as claims,
// because a CA that signs verbatim would copy them.
func requestClaims(request *x509.CertificateRequest, allowed []pkix.Extension) claims {
	spec := &signer.Spec{
		Subject:        request.RawSubject,
		DNSNames:       request.DNSNames,
		IPAddresses:    request.IPAddresses,
		EmailAddresses: request.EmailAddresses,
		URIs:           request.URIs,
	}
	extra := otherNames(request.Extensions)
	for _, extension := range request.Extensions {
		var err error
		switch id := extension.Id; {
		case id.Equal(signer.OIDExtKeyUsage):
			_, err = asn1.Unmarshal(extension.Value, &spec.OtherUsages)
		case id.Equal(signer.OIDKeyUsage):
			var flags asn1.BitString
			const keyCertSign, cRLSign = 5, 6
			if _, err = asn1.Unmarshal(extension.Value, &flags); flags.At(keyCertSign)+flags.At(cRLSign) > 0 {
				spec.KeyUsage = x509.KeyUsageCertSign
			}
		case id.Equal(signer.OIDBasicConstraints):
			var constraints struct {
				IsCA bool `asn1:"optional"`
			}
			if _, err = asn1.Unmarshal(extension.Value, &constraints); constraints.IsCA {
				spec.KeyUsage = x509.KeyUsageCertSign
			}
		case !isDerived(extension) && !slices.ContainsFunc(allowed, func(e pkix.Extension) bool { return e.Id.Equal(id) }):
			extra = append(extra, "extension "+id.String())
		}
		if err != nil {
			extra = append(extra, "the unreadable extension "+extension.Id.String())
		}
	}
	return append(claimsOf(spec), extra...)
}

// isDerived reports whether an extension follows from a spec's fields or belongs to the issuer, so
// that a reissue must not copy it.
func isDerived(extension pkix.Extension) bool {
	return slices.ContainsFunc([]asn1.ObjectIdentifier{
		signer.OIDKeyUsage, signer.OIDSubjectAltName, signer.OIDBasicConstraints, signer.OIDExtKeyUsage,
		{2, 5, 29, 14},                     // subjectKeyIdentifier
		{2, 5, 29, 18},                     // issuerAltName
		{2, 5, 29, 31},                     // cRLDistributionPoints
		{2, 5, 29, 32},                     // certificatePolicies
		{2, 5, 29, 35},                     // authorityKeyIdentifier
		{1, 3, 6, 1, 5, 5, 7, 1, 1},        // authorityInfoAccess
		{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}, // signed certificate timestamps
	}, extension.Id.Equal)
}

func (c claims) without(others ...string) claims {
	exclude := make(map[string]bool, len(others))
	for _, other := range others {
		exclude[other] = true
	}
	return slices.DeleteFunc(slices.Clone(c), func(claim string) bool { return exclude[claim] })
}

func (c claims) String() string { return strings.Join(c, ", ") }

// difference says how got departs from wanted, or returns "".
func difference(got, wanted claims) string {
	if slices.Equal(got, wanted) {
		return ""
	}
	var parts []string
	if extra := got.without(wanted...); len(extra) > 0 {
		parts = append(parts, "has "+extra.String())
	}
	if missing := wanted.without(got...); len(missing) > 0 {
		parts = append(parts, "lacks "+missing.String())
	}
	return strings.Join(parts, " and ")
}
