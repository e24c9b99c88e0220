package opensslconf

import (
	"crypto/sha1" //nolint:gosec // names a key as OpenSSL does (RFC 5280, section 4.2.1.2); protects nothing
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"

	"github.com/sanmint/sanmint/internal/fault"
)

func (e *encoder) keyHash() ([]byte, error) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	if _, err := asn1.Unmarshal(e.PublicKey, &info); err != nil {
		return nil, fmt.Errorf("a key identifier needs Options.PublicKey: %w", err)
	}
	sum := sha1.Sum(info.Key.Bytes) //nolint:gosec // see the import
	return sum[:], nil
}

func (e *encoder) subjectKeyID(text string) (der []byte, err error) {
	var id []byte
	switch {
	case text == "none", text == "hash" && e.Purpose == ForSigner:
		return nil, nil
	case text == "hash":
		id, err = e.keyHash()
	default:
		id, err = parseHex(text)
	}
	return primitive(asn1.TagOctetString, id), err
}

func (e *encoder) authorityKeyID(items []item) ([]byte, error) {
	if len(items) == 1 && items[0].key == "none" {
		return nil, nil
	}
	asked := map[string]item{}
	for _, it := range items {
		if it.key != "keyid" && it.key != "issuer" {
			return nil, unknownItem(it, "keyid, keyid:always, issuer, issuer:always or none")
		}
		asked[it.key] = it
	}
	switch e.Purpose {
	case ForSigner:
		return nil, nil
	case ForRequest:
		return nil, fault.Errorf("a request has no issuer for authorityKeyIdentifier to name").
			Hint("keep this line in the section that signing uses, not in the request's")
	default:
		return e.ownAuthorityKeyID(asked)
	}
}

// ownAuthorityKeyID points a self-signed certificate at itself. Only keyid:always gives it the key's
// identifier; without that, a plain issuer gives it the name and serial number.
func (e *encoder) ownAuthorityKeyID(asked map[string]item) (der []byte, err error) {
	var parts [][]byte
	if asked["keyid"].value == "always" {
		var id []byte
		if _, err = asn1.Unmarshal(e.extensionValue(oidSubjectKeyID), &id); err != nil {
			if id, err = e.keyHash(); err != nil {
				return nil, err
			}
		}
		parts = append(parts, tagged(0, id))
	}
	if issuer, wanted := asked["issuer"]; issuer.value == "always" || (wanted && issuer.value != "nonss" && parts == nil) {
		if e.Serial == nil {
			return nil, errors.New("authorityKeyIdentifier needs Options.Serial")
		}
		parts = append(parts, wrapped(1, wrapped(tagDirName, e.result.Subject)), tagged(2, integerContent(e.Serial)))
	}
	if parts == nil {
		return nil, nil
	}
	return sequence(parts...), nil
}
