//go:build cgo

package main

import (
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/signertest"
	"github.com/sanmint/sanmint/internal/testkit/vaulttest"
	"github.com/sanmint/sanmint/pkg/signer"
)

type options = map[string]string

func with(more options) signer.Config {
	all := options{"module": vaulttest.Module, "token": vaulttest.Label}
	maps.Copy(all, more)
	return signer.Config{Name: "pkcs11", Options: all}
}

func TestSoftHSM(t *testing.T) {
	hsm := vaulttest.NewHSM(t)
	signertest.Install(t, "./cmd/sanmint-signer-pkcs11", hsm.Env()...)
	requests := signertest.Requests(t)
	works := func(t *testing.T, more options, caName string) {
		t.Helper()
		plugin := signertest.Launch(t, with(more))
		if ca := signertest.Authority(t, plugin); ca.Subject.CommonName != caName {
			t.Errorf("the CA is %v, want %s", ca.Subject, caName)
		}
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() { signertest.SignsAsAsked(t, plugin, requests) })
		}
		calls.Wait()
		signertest.Revokes(t, plugin, signertest.SignsAsAsked(t, plugin, requests)[:2]...)
	}

	testkit.Contains(t, signertest.Failure(t, with(nil)), "the token has no such key")
	ec := hsm.ImportCA(t, "ec-ca", "01", "ec")
	hsm.ImportCertificate(t, "01", ec)
	t.Run("the only key, and its certificate on the token", func(t *testing.T) { works(t, nil, "ec-ca") })

	rsa := hsm.ImportCA(t, "rsa-ca", "0a0b", "rsa")
	bundle := testkit.WriteFile(t, t.TempDir(), "bundle.pem", testkit.ReadFile(t, ec)+testkit.ReadFile(t, rsa))
	t.Run("by label, from a bundle", func(t *testing.T) { works(t, options{"key": "rsa-ca", "cert": bundle}, "rsa-ca") })
	t.Run("by ID, with a PIN file", func(t *testing.T) {
		t.Setenv(pinVariable, "")
		testkit.Contains(t, signertest.Failure(t, with(nil)), "no PIN was given")
		pin := testkit.WriteFile(t, t.TempDir(), "pin", vaulttest.PIN+"\r\n")
		works(t, options{"key-id": "0A:0B", "cert": rsa, "pin-file": pin}, "rsa-ca")
	})

	dir := t.TempDir()
	for want, more := range map[string]options{
		"2 keys on the token could be the CA's":    nil,
		"the token has no such key":                {"key": "typo"},
		"no certificate for the key with ID 0a0b":  {"key": "rsa-ca"},
		"belongs to the key on the token":          {"key": "rsa-ca", "cert": ec},
		"has no such token":                        {"token": "typo"},
		"exactly one of the options token, serial": {"slot": "1"},
		"which is not a number":                    {"token": "", "slot": "first"},
		"not pairs of hexadecimal digits":          {"key-id": "1"},
		"must be the absolute path":                {"module": "./libsofthsm2.so"},
		"/nonexistent.so: no such file":            {"module": "/nonexistent.so"},
		"cannot use " + ec:                         {"module": ec},
		"the token refused the PIN":                {"pin-file": testkit.WriteFile(t, dir, "wrong", "not-"+vaulttest.PIN)},
		"is empty":                                 {"pin-file": testkit.WriteFile(t, dir, "empty", "\n")},
		"has more than one line":                   {"pin-file": testkit.WriteFile(t, dir, "two", "# PIN\n"+vaulttest.PIN)},
		`the option "pin" is refused`:              {"pin": vaulttest.PIN},
		`unknown option "label"`:                   {"label": "ec-ca"},
	} {
		if message := signertest.Failure(t, with(more)); !strings.Contains(message, want) || strings.Contains(message, vaulttest.PIN) {
			t.Errorf("%v: want %q and no PIN in:\n%s", more, want, message)
		}
	}
}
