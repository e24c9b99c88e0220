package authority

import (
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/vault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/signer"
)

// PassphraseVariable is the environment variable for an encrypted CA key's passphrase.
const PassphraseVariable = "SANMINT_CA_PASSPHRASE" //nolint:gosec // the variable's name, not a secret

// Source is what the user said about one CA. It lasts for the run, so that a plugin starts once
// and a prompt comes once.
type Source struct {
	CertFile, KeyFile string
	Plugin            signer.Config // Name is empty for none
	PassphraseFile    string
	VaultPasswordFile string
	Prompt            func(question string) ([]byte, error) // nil without a terminal

	plugin     *signer.Plugin
	passphrase []byte
}

// IsExternal reports whether the user named a CA other than the directory's own files.
func (s *Source) IsExternal() bool { return s.CertFile != "" || s.KeyFile != "" || s.Plugin.Name != "" }

// Close stops the plugin, if one was started.
func (s *Source) Close() {
	if s.plugin != nil {
		s.plugin.Close()
	}
}

// Open finds the signer: a plugin, a key given by flag, or the directory's key. It may find none.
// Without ask, a key that needs a prompt leaves the authority Locked.
func (a *Authority) Open(ctx context.Context, dir *store.Dir, source *Source, ask bool) error {
	var err error
	who := "the signer " + source.Plugin.Name
	if source.Plugin.Name != "" {
		err = a.openPlugin(ctx, source)
	} else {
		who, err = a.openKey(ctx, dir, source, ask)
	}
	switch {
	case err != nil || a.Signer == nil:
		return err
	case !a.Exists():
		a.Trusted = a.Chain
	// An intermediate may be absent from a file of roots, since each leaf's file carries it.
	case !slices.ContainsFunc(a.Trusted, a.Chain[0].Equal) &&
		(!Overlap(a.Chain, a.Trusted) || slices.ContainsFunc(a.Trusted, func(c *x509.Certificate) bool { return !pki.IsSelfSigned(c) })):
		return a.foreign(dir, who)
	}
	return nil
}

func (a *Authority) openPlugin(ctx context.Context, source *Source) (err error) {
	if source.plugin == nil {
		if source.plugin, err = signer.Launch(ctx, source.Plugin); err != nil {
			return err
		}
	}
	ders, err := source.plugin.Authority(ctx)
	if err != nil {
		return err
	}
	certs, err := x509.ParseCertificates(slices.Concat(ders...))
	if err != nil || len(certs) == 0 {
		return fault.Errorf("signer %s gave no readable CA certificate", source.Plugin.Name).Hint("check its options")
	}
	a.Signer, a.IsPlugin = source.plugin, true
	a.Chain = chainFrom(certs[0], append(certs[1:], a.Trusted...))
	return nil
}

func (a *Authority) openKey(ctx context.Context, dir *store.Dir, source *Source, ask bool) (path string, err error) {
	if path = source.KeyFile; path == "" {
		if path = dir.Path(a.Key); !dir.Exists(a.Key) {
			return path, nil
		}
	}
	key, err := source.readKey(ctx, path, ask)
	if a.Locked = errors.Is(err, pki.ErrEncrypted) && !ask && a.Exists(); a.Locked {
		return path, nil
	}
	if errors.Is(err, pki.ErrEncrypted) {
		return path, fault.Errorf("the CA key %s is encrypted", path).
			Hint("give its passphrase with --ca-passphrase-file or %s, or run at a terminal", PassphraseVariable)
	}
	if err != nil {
		hint := "give the right key, or restore it; sanmint never replaces a CA"
		if errors.Is(err, pki.ErrUndecryptable) {
			hint = "if it is, the cipher is an old one: convert the key with openssl pkcs8 -topk8 -v2 aes256"
		}
		return path, fault.Errorf("cannot read the CA key %s: %w", path, err).Hint("%s", hint)
	}
	if !a.Exists() {
		return path, fault.Errorf("there is a CA key, %s, but no %s", path, dir.Path(a.Cert)).
			Hint("copy the CA's certificate back from any member, or name it with --ca-cert")
	}
	given, err := source.Certificates()
	if err != nil {
		return path, err
	}
	pool := slices.Concat(given, a.Trusted)
	own := pki.Latest(pool, func(cert *x509.Certificate) bool { return pki.SameKey(key.Public(), cert.PublicKey) })
	if own == nil {
		return path, a.foreign(dir, "the key "+path)
	}
	a.Use(key, chainFrom(own, pool))
	return path, nil
}

// Use makes a key in this process the signer.
func (a *Authority) Use(key crypto.Signer, chain []*x509.Certificate) {
	a.Chain, a.Signer, a.Locked = chain, &signer.Local{Chain: chain, Key: key}, false
}

// AssumeChain stands in for Open where the key is out of reach. It takes the signing CA to be the
// first trusted one that has signed none of the others.
func (a *Authority) AssumeChain() {
	i := slices.IndexFunc(a.Trusted, func(ca *x509.Certificate) bool {
		return !slices.ContainsFunc(a.Trusted, func(other *x509.Certificate) bool { return !pki.IsSelfSigned(other) && pki.IssuedBy(other, ca) })
	})
	a.Chain = chainFrom(a.Trusted[max(i, 0)], a.Trusted)
}

// chainFrom returns cert and the CAs above it that pool has.
func chainFrom(cert *x509.Certificate, pool []*x509.Certificate) []*x509.Certificate {
	chain := []*x509.Certificate{cert}
	for !pki.IsSelfSigned(cert) {
		i := slices.IndexFunc(pool, func(issuer *x509.Certificate) bool {
			return !slices.ContainsFunc(chain, issuer.Equal) && pki.IssuedBy(cert, issuer)
		})
		if i < 0 {
			break
		}
		cert = pool[i]
		chain = append(chain, cert)
	}
	return chain
}

func (s *Source) readKey(ctx context.Context, path string, ask bool) (crypto.Signer, error) {
	data, err := textfile.ReadFileBytes(path, pki.MaxFileSize)
	if err != nil {
		return nil, err
	}
	if vault.IsEncrypted(data) {
		password, err := vault.ReadPassword(ctx, s.VaultPasswordFile)
		if err != nil {
			return nil, err
		}
		if password == nil && !ask {
			return nil, pki.ErrEncrypted
		}
		if data, err = vault.Decrypt(data, password); err != nil {
			return nil, err
		}
	}
	return pki.ParseKey(data, func() ([]byte, error) { return s.findPassphrase(path, ask) })
}

func (s *Source) findPassphrase(path string, ask bool) (passphrase []byte, err error) {
	switch fromEnvironment := os.Getenv(PassphraseVariable); {
	case s.passphrase != nil:
	case s.PassphraseFile != "":
		if s.passphrase, err = textfile.FirstLine(s.PassphraseFile); err != nil {
			return nil, fmt.Errorf("--ca-passphrase-file: %w", err)
		}
	case fromEnvironment != "":
		s.passphrase = []byte(fromEnvironment)
	case ask && s.Prompt != nil:
		s.passphrase, err = s.Prompt("Passphrase for " + path + ": ")
	default:
		err = pki.ErrEncrypted
	}
	return s.passphrase, err
}
