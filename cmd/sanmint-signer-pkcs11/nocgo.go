//go:build !cgo

package main

import (
	"context"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/signer"
)

func open(context.Context, map[string]string) (signer.Signer, error) {
	return nil, fault.Errorf("this plugin was built without cgo, so it cannot load a PKCS#11 module").
		Hint("with a C compiler installed, run: CGO_ENABLED=1 go build ./cmd/sanmint-signer-pkcs11")
}
