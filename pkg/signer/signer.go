// Package signer is how sanmint asks a certificate authority for certificates.
//
// A [Signer] runs in process, as [Local] does, or in a plugin. sanmint trusts neither: it checks every
// answer against its request and its CA file before it stores anything.
package signer

import (
	"context"
	"crypto/x509"
	"time"
)

// Signer is a certificate authority. Its methods may be called concurrently.
type Signer interface {
	// Authority returns the CA that signs, then the CAs above it, in DER.
	Authority(ctx context.Context) ([][]byte, error)
	// Sign returns one DER certificate for each request, in order, or an error for the whole batch.
	Sign(ctx context.Context, requests []Request) ([][]byte, error)
	// Revoke returns a DER, version 2 CRL that lists at least the given serial numbers.
	Revoke(ctx context.Context, list RevocationList) ([]byte, error)
}

// Request asks for one certificate.
type Request struct {
	Name      string // sanmint's name for the certificate, for messages
	Spec      Spec
	PublicKey []byte // DER SubjectPublicKeyInfo
	CSR       []byte // DER; asks for exactly Spec. A plugin always gets one.
}

// RevocationList asks for a CRL.
type RevocationList struct {
	Number     int64 // grows with every list
	ThisUpdate time.Time
	NextUpdate time.Time
	Entries    []x509.RevocationListEntry
}
