package signer

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"math/big"
)

// keyIDLength is 160 bits, as in RFC 7093, section 2.
const keyIDLength = 20

// Local is a [Signer] for a CA key that this process can use, be it from a file or in an HSM.
type Local struct {
	Chain []*x509.Certificate // the CA that Key belongs to, then the CAs above it
	Key   crypto.Signer
}

// Authority returns the chain.
func (l *Local) Authority(context.Context) ([][]byte, error) {
	chain := make([][]byte, len(l.Chain))
	for i, cert := range l.Chain {
		chain[i] = cert.Raw
	}
	return chain, nil
}

// Sign makes each certificate from its spec and public key, with a random serial number. It reads no CSR.
func (l *Local) Sign(ctx context.Context, requests []Request) ([][]byte, error) {
	certs := make([][]byte, len(requests))
	for i, request := range requests {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		public, err := x509.ParsePKIXPublicKey(request.PublicKey)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", request.Name, err)
		}
		template := request.Spec.Template()
		template.SubjectKeyId = keyID(request.PublicKey)
		if certs[i], err = x509.CreateCertificate(rand.Reader, template, l.Chain[0], public, l.Key); err != nil {
			return nil, fmt.Errorf("%s: %w", request.Name, err)
		}
	}
	return certs, nil
}

// Revoke signs the list.
func (l *Local) Revoke(_ context.Context, list RevocationList) ([]byte, error) {
	// crypto/x509 wants crlSign and a key identifier on the issuer. A CA with no keyUsage, as
	// kubespray makes it, may sign anything (RFC 5280, section 4.2.1.3).
	issuer := *l.Chain[0]
	if issuer.KeyUsage == 0 {
		issuer.KeyUsage = x509.KeyUsageCRLSign
	}
	if len(issuer.SubjectKeyId) == 0 {
		issuer.SubjectKeyId = keyID(issuer.RawSubjectPublicKeyInfo)
	}
	return x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number:                    big.NewInt(list.Number),
		ThisUpdate:                list.ThisUpdate,
		NextUpdate:                list.NextUpdate,
		RevokedCertificateEntries: list.Entries,
	}, &issuer, l.Key)
}

func keyID(subjectPublicKeyInfo []byte) []byte {
	sum := sha256.Sum256(subjectPublicKeyInfo)
	return sum[:keyIDLength]
}
