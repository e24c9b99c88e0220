package standin

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"slices"

	"github.com/sanmint/sanmint/pkg/opensslconf"
)

func signatureAlgorithm(key crypto.Signer, digest crypto.Hash) x509.SignatureAlgorithm {
	switch key.(type) {
	case *rsa.PrivateKey:
		return map[crypto.Hash]x509.SignatureAlgorithm{
			crypto.SHA256: x509.SHA256WithRSA, crypto.SHA384: x509.SHA384WithRSA, crypto.SHA512: x509.SHA512WithRSA,
		}[digest]
	case *ecdsa.PrivateKey:
		return map[crypto.Hash]x509.SignatureAlgorithm{
			crypto.SHA256: x509.ECDSAWithSHA256, crypto.SHA384: x509.ECDSAWithSHA384, crypto.SHA512: x509.ECDSAWithSHA512,
		}[digest]
	}
	return x509.PureEd25519
}

// certificationRequest is PKCS #10 (RFC 2986, section 4).
type certificationRequest struct {
	Info struct {
		Version      int
		Subject, Key asn1.RawValue
		Attributes   []asn1.RawValue `asn1:"tag:0"`
	}
	Algorithm asn1.RawValue
	Signature asn1.BitString
}

func signRequest(content *opensslconf.Request, key crypto.Signer, digest crypto.Hash) ([]byte, error) {
	algorithm := signatureAlgorithm(key, digest)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		RawSubject: content.Subject, ExtraExtensions: content.Extensions, SignatureAlgorithm: algorithm,
	}, key)
	if err != nil || len(content.Attributes) == 0 {
		return der, err
	}

	// crypto/x509 has no field for an attribute such as challengePassword, so add them and sign again.
	var request certificationRequest
	if _, err := asn1.Unmarshal(der, &request); err != nil {
		return nil, err
	}
	for _, attribute := range content.Attributes {
		request.Info.Attributes = append(request.Info.Attributes, asn1.RawValue{FullBytes: attribute})
	}
	slices.SortFunc(request.Info.Attributes, func(a, b asn1.RawValue) int { return bytes.Compare(a.FullBytes, b.FullBytes) })
	info, err := asn1.Marshal(request.Info)
	if err != nil {
		return nil, err
	}
	if algorithm == x509.PureEd25519 {
		digest = 0 // it hashes by itself
	}
	signature, err := crypto.SignMessage(key, rand.Reader, info, digest)
	if err != nil {
		return nil, err
	}
	request.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	return asn1.Marshal(request)
}
