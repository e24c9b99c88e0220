package pki

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"

	"github.com/sanmint/sanmint/internal/textfile"
)

// MaxFileSize bounds a key, request or certificate file. The largest CA bundles are under 1 MB.
const MaxFileSize = 16 << 20

// ErrEncrypted is returned for a key that needs a passphrase when none was given.
var ErrEncrypted = errors.New("the key is encrypted")

// ErrUndecryptable is returned for a key that the passphrase does not open.
var ErrUndecryptable = errors.New("cannot decrypt the key; is the passphrase right?")

// EncodeKey returns a private key as unencrypted PKCS#8.
func EncodeKey(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return encode("PRIVATE KEY", der), err
}

// EncodePublicKey returns a public key as a PEM SubjectPublicKeyInfo.
func EncodePublicKey(public crypto.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(public)
	return encode("PUBLIC KEY", der), err
}

// EncodeRequest returns a DER request as PEM.
func EncodeRequest(der []byte) []byte { return encode("CERTIFICATE REQUEST", der) }

// EncodeCertificates returns the certificates as one PEM bundle.
func EncodeCertificates(certs ...*x509.Certificate) []byte {
	var bundle []byte
	for _, cert := range certs {
		bundle = append(bundle, encode("CERTIFICATE", cert.Raw)...)
	}
	return bundle
}

func encode(blockType string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})
}

// Plain returns PEM data without the byte-order marks and UTF-16 that Go programs cannot read, and
// reports whether it had any.
func Plain(data []byte) (plain []byte, differs bool) {
	mark := []byte("\uFEFF") // in the middle too, where files were joined
	if !bytes.Contains(data, mark) && !bytes.HasPrefix(data, []byte{0xff, 0xfe}) && !bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return data, false
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return data, false
	}
	return bytes.ReplaceAll(text, mark, nil), true
}

// blocks returns the PEM blocks whose type ends in suffix. Unlike pem.Decode, it does not pass over a
// damaged block, because a bundle that silently lost a CA looks like a valid one.
func blocks(data []byte, suffix string) ([]*pem.Block, error) {
	text, _ := Plain(data)
	var found []*pem.Block
	undecoded := bytes.Count(text, []byte("-----BEGIN "))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		undecoded--
		if strings.HasSuffix(block.Type, suffix) {
			found = append(found, block)
		}
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty")
	case undecoded > 0:
		return nil, errors.New("a PEM block is cut short, indented or damaged")
	case len(found) == 0:
		return nil, fmt.Errorf("no PEM block of type %s", suffix)
	}
	return found, nil
}

// HasPrivateKey reports whether PEM data holds a private key of any kind, whole or damaged.
func HasPrivateKey(data []byte) bool {
	text, _ := Plain(data)
	return bytes.Contains(text, []byte("PRIVATE KEY-----"))
}

// ParseCertificates returns every certificate in PEM data, at least one. Other blocks are passed over.
func ParseCertificates(data []byte) ([]*x509.Certificate, error) {
	found, err := blocks(data, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	certs := make([]*x509.Certificate, len(found))
	for i, block := range found {
		if certs[i], err = x509.ParseCertificate(block.Bytes); err != nil {
			return nil, err
		}
	}
	return certs, nil
}

// ParseRevocationList reads a list in DER or PEM.
func ParseRevocationList(data []byte) (*x509.RevocationList, error) {
	if found, err := blocks(data, "X509 CRL"); err == nil {
		data = found[0].Bytes
	}
	return x509.ParseRevocationList(data)
}

// ParseRequest returns the request in PEM data, once its signature has been checked.
func ParseRequest(data []byte) (*x509.CertificateRequest, error) {
	found, err := blocks(data, "CERTIFICATE REQUEST")
	if err != nil {
		return nil, err
	}
	request, err := x509.ParseCertificateRequest(found[0].Bytes)
	if err != nil {
		return nil, err
	}
	if err := request.CheckSignature(); err != nil {
		return nil, fmt.Errorf("its signature does not verify: %w", err)
	}
	return request, nil
}

// ParseKey returns the private key in PEM data: PKCS#1, SEC 1 or PKCS#8, plain or encrypted.
// It calls passphrase only for an encrypted key; when that is nil, the error is ErrEncrypted.
func ParseKey(data []byte, passphrase func() ([]byte, error)) (crypto.Signer, error) {
	found, err := blocks(data, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	key, err := parseKeyBlock(found[0], passphrase)
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok || !slices.Contains([]string{"RSA ", "EC ", "ENCRYPTED ", ""}, strings.TrimSuffix(found[0].Type, "PRIVATE KEY")) {
		return nil, fmt.Errorf("TLS cannot use this kind of %s", found[0].Type)
	}
	return signer, nil
}

func parseKeyBlock(block *pem.Block, passphrase func() ([]byte, error)) (any, error) {
	if block.Type == "PRIVATE KEY" {
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	isPKCS8 := block.Type == "ENCRYPTED PRIVATE KEY"
	if !isPKCS8 && !strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
		return ssh.ParseRawPrivateKey(pem.EncodeToMemory(block))
	}
	if passphrase == nil {
		return nil, ErrEncrypted
	}
	secret, err := passphrase()
	if err != nil {
		return nil, err
	}
	var key any
	if isPKCS8 {
		key, err = pkcs8.ParsePKCS8PrivateKey(block.Bytes, secret)
	} else {
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(pem.EncodeToMemory(block), secret)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrUndecryptable, err)
	}
	return key, nil
}
