package opensslconf

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
)

// knownObject is an object identifier with the two names that OpenSSL has for it.
type knownObject struct{ short, long, oid string }

const (
	oidSubjectKeyID   = "2.5.29.14"
	oidSubjectAltName = "2.5.29.17"
)

var knownObjects = [...]knownObject{
	// Attributes of names and requests.
	{"CN", "commonName", "2.5.4.3"},
	{"SN", "surname", "2.5.4.4"},
	{"", "serialNumber", "2.5.4.5"},
	{"C", "countryName", "2.5.4.6"},
	{"L", "localityName", "2.5.4.7"},
	{"ST", "stateOrProvinceName", "2.5.4.8"},
	{"street", "streetAddress", "2.5.4.9"},
	{"O", "organizationName", "2.5.4.10"},
	{"OU", "organizationalUnitName", "2.5.4.11"},
	{"", "title", "2.5.4.12"},
	{"", "description", "2.5.4.13"},
	{"", "businessCategory", "2.5.4.15"},
	{"", "postalAddress", "2.5.4.16"},
	{"", "postalCode", "2.5.4.17"},
	{"", "postOfficeBox", "2.5.4.18"},
	{"", "telephoneNumber", "2.5.4.20"},
	{"", "name", "2.5.4.41"},
	{"GN", "givenName", "2.5.4.42"},
	{"", "initials", "2.5.4.43"},
	{"", "generationQualifier", "2.5.4.44"},
	{"", "x500UniqueIdentifier", "2.5.4.45"},
	{"", "dnQualifier", "2.5.4.46"},
	{"", "pseudonym", "2.5.4.65"},
	{"", "role", "2.5.4.72"},
	{"", "organizationIdentifier", "2.5.4.97"},
	{"UID", "userId", "0.9.2342.19200300.100.1.1"},
	{"mail", "rfc822Mailbox", "0.9.2342.19200300.100.1.3"},
	{"", "host", "0.9.2342.19200300.100.1.9"},
	{"DC", "domainComponent", "0.9.2342.19200300.100.1.25"},
	{"uid", "uniqueIdentifier", "0.9.2342.19200300.100.1.44"},
	{"", "emailAddress", "1.2.840.113549.1.9.1"},
	{"", "unstructuredName", "1.2.840.113549.1.9.2"},
	{"", "challengePassword", "1.2.840.113549.1.9.7"},
	{"", "unstructuredAddress", "1.2.840.113549.1.9.8"},
	{"jurisdictionL", "jurisdictionLocalityName", "1.3.6.1.4.1.311.60.2.1.1"},
	{"jurisdictionST", "jurisdictionStateOrProvinceName", "1.3.6.1.4.1.311.60.2.1.2"},
	{"jurisdictionC", "jurisdictionCountryName", "1.3.6.1.4.1.311.60.2.1.3"},

	// Extensions.
	{"subjectKeyIdentifier", "", oidSubjectKeyID},
	{"keyUsage", "", "2.5.29.15"},
	{"subjectAltName", "", oidSubjectAltName},
	{"issuerAltName", "", "2.5.29.18"},
	{"basicConstraints", "", "2.5.29.19"},
	{"nameConstraints", "", "2.5.29.30"},
	{"crlDistributionPoints", "", "2.5.29.31"},
	{"certificatePolicies", "", "2.5.29.32"},
	{"authorityKeyIdentifier", "", "2.5.29.35"},
	{"extendedKeyUsage", "", "2.5.29.37"},
	{"inhibitAnyPolicy", "", "2.5.29.54"},
	{"authorityInfoAccess", "", "1.3.6.1.5.5.7.1.1"},
	{"tlsfeature", "", "1.3.6.1.5.5.7.1.24"},
	{"noCheck", "", "1.3.6.1.5.5.7.48.1.5"},
	{"nsCertType", "", "2.16.840.1.113730.1.1"},
	{"nsComment", "", "2.16.840.1.113730.1.13"},

	// Extended key usages.
	{"serverAuth", "TLS Web Server Authentication", "1.3.6.1.5.5.7.3.1"},
	{"clientAuth", "TLS Web Client Authentication", "1.3.6.1.5.5.7.3.2"},
	{"codeSigning", "Code Signing", "1.3.6.1.5.5.7.3.3"},
	{"emailProtection", "E-mail Protection", "1.3.6.1.5.5.7.3.4"},
	{"ipsecEndSystem", "IPSec End System", "1.3.6.1.5.5.7.3.5"},
	{"ipsecTunnel", "IPSec Tunnel", "1.3.6.1.5.5.7.3.6"},
	{"ipsecUser", "IPSec User", "1.3.6.1.5.5.7.3.7"},
	{"timeStamping", "Time Stamping", "1.3.6.1.5.5.7.3.8"},
	{"OCSPSigning", "OCSP Signing", "1.3.6.1.5.5.7.3.9"},
	{"ipsecIKE", "ipsec Internet Key Exchange", "1.3.6.1.5.5.7.3.17"},
	{"anyExtendedKeyUsage", "Any Extended Key Usage", "2.5.29.37.0"},
	{"msCodeInd", "Microsoft Individual Code Signing", "1.3.6.1.4.1.311.2.1.21"},
	{"msCodeCom", "Microsoft Commercial Code Signing", "1.3.6.1.4.1.311.2.1.22"},
	{"msCTLSign", "Microsoft Trust List Signing", "1.3.6.1.4.1.311.10.3.1"},
	{"msSGC", "Microsoft Server Gated Crypto", "1.3.6.1.4.1.311.10.3.3"},
	{"msEFS", "Microsoft Encrypted File System", "1.3.6.1.4.1.311.10.3.4"},
	{"msSmartcardLogin", "Microsoft Smartcard Login", "1.3.6.1.4.1.311.20.2.2"},
	{"nsSGC", "Netscape Server Gated Crypto", "2.16.840.1.113730.4.1"},

	// What other extensions hold.
	{"OCSP", "", "1.3.6.1.5.5.7.48.1"},
	{"caIssuers", "CA Issuers", "1.3.6.1.5.5.7.48.2"},
	{"anyPolicy", "X509v3 Any Policy", "2.5.29.32.0"},
	{"id-qt-cps", "Policy Qualifier CPS", "1.3.6.1.5.5.7.2.1"},
	{"msUPN", "Microsoft User Principal Name", "1.3.6.1.4.1.311.20.2.3"},
}

// resolve returns the identifier that a name or a dotted number stands for. A file adds names of its
// own in the section that oid_section names.
func (e *encoder) resolve(name string) (x509.OID, bool) {
	dotted := name
	if own := e.sections[e.Value(DefaultSection, "oid_section")]; own != nil && own.latest[name] != nil {
		value := own.latest[name].Value // may be "long name, number"
		dotted = strings.TrimSpace(value[strings.LastIndex(value, ",")+1:])
	}
	for _, known := range &knownObjects {
		if name != "" && (name == known.short || name == known.long) {
			dotted = known.oid
		}
	}
	const maxLength = 1000 // conversion is quadratic
	oid, err := x509.ParseOID(dotted[:min(len(dotted), maxLength)])
	return oid, err == nil && len(dotted) <= maxLength
}

func longName(oid x509.OID) string {
	dotted := oid.String()
	for _, known := range &knownObjects {
		if known.oid == dotted {
			return known.long
		}
	}
	return ""
}

func oidContent(oid x509.OID) []byte {
	content, _ := oid.MarshalBinary() // never fails
	return content
}

// object returns the DER of the identifier that name stands for.
func (e *encoder) object(name string) ([]byte, error) {
	oid, known := e.resolve(name)
	if !known {
		return nil, unknownObject(name)
	}
	return primitive(asn1.TagOID, oidContent(oid)), nil
}

// unsupportedError is for what may be right, and OpenSSL may know, but this package cannot encode.
type unsupportedError struct{ error }

func (unsupportedError) Is(target error) bool { return target == errors.ErrUnsupported }

func unsupported(format string, args ...any) error {
	return unsupportedError{fault.Errorf("sanmint cannot encode %s", fmt.Sprintf(format, args...)).
		Hint("check its spelling, or write the whole extension as OID = DER:HEX")}
}

func unknownObject(name string) error {
	return unsupportedError{fault.Errorf("%.100q is not a name that sanmint knows", name).
		Hint("check its spelling and letter case, or give its dotted number")}
}
