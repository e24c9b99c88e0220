// Package pki makes and reads keys, requests and certificates, and their PEM forms.
package pki

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// KeyType names an algorithm and its size, as --key-type does.
type KeyType string

// DefaultKeyType is fast to make and accepted by every TLS stack that a cluster runs.
const DefaultKeyType KeyType = "ecdsa-p256"

// KeyTypes lists the types that users may ask for.
func KeyTypes() []string {
	return []string{"ecdsa-p256", "ecdsa-p384", "rsa-2048", "rsa-3072", "rsa-4096", "ed25519"}
}

// RSA returns the type of RSA keys of that size.
func RSA(bits int) KeyType { return KeyType("rsa-" + strconv.Itoa(bits)) }

// TypeOf returns the type of a public key, which may lie outside KeyTypes.
func TypeOf(public crypto.PublicKey) KeyType {
	switch key := public.(type) {
	case *rsa.PublicKey:
		return RSA(key.N.BitLen())
	case *ecdsa.PublicKey:
		return KeyType("ecdsa-p" + strconv.Itoa(key.Params().BitSize))
	case ed25519.PublicKey:
		return "ed25519"
	}
	return "unknown"
}

// IsWeak reports whether current TLS stacks refuse keys of this type.
func (t KeyType) IsWeak() bool {
	bits, isRSA := t.rsaBits()
	return (isRSA && bits < 2048) || t == "ecdsa-p224" || t == "unknown"
}

func (t KeyType) rsaBits() (int, bool) {
	size, isRSA := strings.CutPrefix(string(t), "rsa-")
	bits, err := strconv.Atoi(size)
	return bits, isRSA && err == nil
}

// GenerateKey makes a key of any type that TypeOf names and that is not weak.
func GenerateKey(keyType KeyType) (crypto.Signer, error) {
	if bits, isRSA := keyType.rsaBits(); isRSA && !keyType.IsWeak() {
		return rsa.GenerateKey(rand.Reader, bits)
	}
	switch keyType {
	case "ecdsa-p256":
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "ecdsa-p384":
		return ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	case "ecdsa-p521":
		return ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	case "ed25519":
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}
	return nil, fmt.Errorf("cannot make a key of type %q; the types are %s", keyType, strings.Join(KeyTypes(), ", "))
}

// GenerateKeyContext returns as soon as ctx ends, though the search for a large RSA key cannot be stopped.
func GenerateKeyContext(ctx context.Context, keyType KeyType) (crypto.Signer, error) {
	if keyType == DefaultKeyType {
		return GenerateKey(keyType)
	}
	var key crypto.Signer
	done := make(chan error, 1)
	go func() {
		var err error
		key, err = GenerateKey(keyType)
		done <- err
	}()
	select {
	case err := <-done:
		return key, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// SameKey reports whether two public keys are equal. A nil key equals none.
func SameKey(a, b crypto.PublicKey) bool {
	key, ok := a.(interface {
		Equal(other crypto.PublicKey) bool
	})
	return ok && b != nil && key.Equal(b)
}

// KeyID identifies a key in records: the first 128 bits of the SHA-256 of its DER SubjectPublicKeyInfo.
func KeyID(subjectPublicKeyInfo []byte) string {
	sum := sha256.Sum256(subjectPublicKeyInfo)
	return hex.EncodeToString(sum[:16])
}

// KeyIDOf is KeyID for a parsed public key; it is empty for a key that has no DER form.
func KeyIDOf(public crypto.PublicKey) string {
	der, err := x509.MarshalPKIXPublicKey(public)
	if err != nil {
		return ""
	}
	return KeyID(der)
}
