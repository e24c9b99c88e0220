//go:build cgo

package main

import (
	"context"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ThalesGroup/crypto11"
	"github.com/miekg/pkcs11"

	"github.com/sanmint/sanmint/cmd/internal/secret"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/signer"
)

const pinVariable = "SANMINT_PKCS11_PIN"

// token is the built-in CA on a key that never leaves the HSM.
type token struct {
	signer.Local
	session *crypto11.Context
}

func (t *token) Close() error { return t.session.Close() }

func open(_ context.Context, options map[string]string) (signer.Signer, error) {
	config, err := configure(options)
	if err != nil {
		return nil, err
	}
	id, err := keyID(options)
	if err != nil {
		return nil, err
	}
	session, err := crypto11.Configure(config)
	if err != nil {
		return nil, explainLogin(config, err)
	}
	t := &token{session: session}
	if t.Local, err = findCA(session, id, options["key"], options["cert"]); err != nil {
		_ = session.Close()
		return nil, err
	}
	return t, nil
}

func configure(options map[string]string) (*crypto11.Config, error) {
	if _, given := options["pin"]; given {
		return nil, fault.Errorf(`the option "pin" is refused: other users can read a command line`).
			Hint("set %s, or the option pin-file", pinVariable)
	}
	if err := signer.CheckOptions(options, "module", "token", "serial", "slot", "key", "key-id", "cert", "pin-file"); err != nil {
		return nil, err
	}
	config := &crypto11.Config{Path: options["module"], TokenLabel: options["token"], TokenSerial: options["serial"], Pin: os.Getenv(pinVariable)}
	// A module is code, and like a plugin is never taken from the working directory.
	if !filepath.IsAbs(config.Path) {
		return nil, fault.Errorf("the option module must be the absolute path of the HSM's PKCS#11 library").
			Hint("for SoftHSM on Debian, that is module=/usr/lib/softhsm/libsofthsm2.so")
	}
	if _, err := os.Stat(config.Path); err != nil {
		return nil, fmt.Errorf("the option module: %w", err)
	}
	selectors := 0
	for _, name := range []string{"token", "serial", "slot"} {
		if options[name] != "" {
			selectors++
		}
	}
	if selectors != 1 {
		return nil, fault.Errorf("give exactly one of the options token, serial and slot").Hint("%s", listHint(config, "slots"))
	}
	if text := options["slot"]; text != "" {
		slot, err := strconv.ParseInt(text, 0, 0)
		if err != nil {
			return nil, fmt.Errorf("the option slot is %q, which is not a number", text)
		}
		config.SlotNumber = new(int(slot))
	}
	var err error
	if file := options["pin-file"]; file != "" {
		config.Pin, err = secret.FromFile(file)
	} else if config.Pin == "" {
		// Trying an empty PIN would use up one of the token's few attempts.
		err = fault.Errorf("no PIN was given").Hint("set %s, or the option pin-file", pinVariable)
	}
	return config, err
}

func keyID(options map[string]string) ([]byte, error) {
	text := options["key-id"]
	if text == "" {
		return nil, nil
	}
	id, err := hex.DecodeString(strings.ReplaceAll(text, ":", ""))
	if err != nil {
		return nil, fmt.Errorf("the option key-id is %q, which is not pairs of hexadecimal digits", text)
	}
	return id, nil
}

func listHint(config *crypto11.Config, what string) string {
	return fmt.Sprintf("`pkcs11-tool --module %s --list-%s` shows what there is", config.Path, what)
}

func explainLogin(config *crypto11.Config, err error) error {
	code, _ := errors.AsType[pkcs11.Error](err)
	switch {
	case code == pkcs11.CKR_PIN_INCORRECT, code == pkcs11.CKR_PIN_LEN_RANGE, code == pkcs11.CKR_PIN_INVALID:
		return fault.Errorf("the token refused the PIN").Hint("check it before you try again: a token locks after a few wrong ones")
	case code == pkcs11.CKR_PIN_LOCKED:
		return fault.Errorf("the token's PIN is locked").Hint("its security officer can set a new one")
	case strings.Contains(err.Error(), "could not find PKCS#11 token"):
		return fault.Errorf("%s has no such token", config.Path).Hint("%s", listHint(config, "slots"))
	}
	return fmt.Errorf("cannot use %s: %w", config.Path, err)
}

func findCA(session *crypto11.Context, id []byte, label, certFile string) (signer.Local, error) {
	key, err := findKey(session, id, label)
	if err != nil {
		return signer.Local{}, err
	}
	var chain []*x509.Certificate
	if certFile != "" {
		chain, err = chainFromFile(certFile, key)
	} else {
		chain, err = chainFromToken(session, key)
	}
	return signer.Local{Chain: chain, Key: key}, err
}

func findKey(session *crypto11.Context, id []byte, label string) (crypto11.Signer, error) {
	var keys []crypto11.Signer
	var err error
	switch {
	case label != "":
		keys, err = session.FindKeyPairs(id, []byte(label))
	case id != nil:
		keys, err = session.FindKeyPairs(id, nil)
	default:
		keys, err = session.FindAllKeyPairs()
	}
	const hint = "name one RSA or ECDSA key with the option key (its label) or key-id; both of its halves need the same, non-empty ID"
	switch {
	case err != nil:
		return nil, fault.Errorf("cannot read the token's keys: %w", err).Hint(hint)
	case len(keys) == 0:
		return nil, fault.Errorf("the token has no such key").Hint(hint)
	case len(keys) > 1:
		return nil, fault.Errorf("%d keys on the token could be the CA's", len(keys)).Hint(hint)
	}
	return keys[0], nil
}

// chainFromFile returns the key's certificate, then those above it, in whatever order the file has them.
func chainFromFile(path string, key crypto11.Signer) ([]*x509.Certificate, error) {
	data, err := textfile.ReadFileBytes(path, pki.MaxFileSize)
	if err != nil {
		return nil, err
	}
	certs, err := pki.ParseCertificates(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	chain := chainOf(key, certs)
	if chain == nil {
		return nil, fault.Errorf("no certificate in %s belongs to the key on the token", path).Hint("check the options cert and key")
	}
	return chain, nil
}

func chainFromToken(session *crypto11.Context, key crypto11.Signer) ([]*x509.Certificate, error) {
	id, err := session.GetAttribute(key, crypto11.CkaId)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key's ID: %w", err)
	}
	cert, err := session.FindCertificate(id.Value, nil, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot read the token's certificate: %w", err)
	}
	if cert == nil || !pki.SameKey(cert.PublicKey, key.Public()) {
		return nil, fault.Errorf("the token holds no certificate for the key with ID %x", id.Value).
			Hint("give the CA's certificate with the option cert=FILE")
	}
	return []*x509.Certificate{cert}, nil
}

// chainOf starts at the key's certificate that lasts longest, since a CA may have been renewed on its key.
func chainOf(key crypto11.Signer, certs []*x509.Certificate) []*x509.Certificate {
	var ca *x509.Certificate
	for _, cert := range certs {
		if pki.SameKey(cert.PublicKey, key.Public()) && (ca == nil || cert.NotAfter.After(ca.NotAfter)) {
			ca = cert
		}
	}
	if ca == nil {
		return nil
	}
	chain := []*x509.Certificate{ca}
	for !pki.IsSelfSigned(ca) {
		i := slices.IndexFunc(certs, func(above *x509.Certificate) bool { return !slices.Contains(chain, above) && pki.IssuedBy(ca, above) })
		if i < 0 {
			break
		}
		ca = certs[i]
		chain = append(chain, ca)
	}
	return chain
}
