package modules

import (
	"context"
	"errors"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/store"
)

var adoptFrom = &option.Option{
	Name: "adopt-from", Path: true,
	Help: "where no other option or file gives a CA key, use the ca.pem and ca-key.pem that kubespray left in `DIR`",
}

func signModule() *module {
	options := offered(option.ForSign, ship, incoming, adoptFrom, gitignore)
	return &module{name: "sign", options: options, needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		if err := t.adoptCA(); err != nil {
			return nil, err
		}
		result, err := t.report(ctx, engine.Sign)
		return result, errors.Join(err, t.hideFromGit())
	}}
}

// adoptCA uses kubespray's CA where it lies. Once a rotation has given the directory a key, that one signs.
func (t *task) adoptCA() error {
	const cert, key = "ca.pem", "ca-key.pem"
	own, other := &store.Dir{Root: t.values.Text(option.Dir)}, &store.Dir{Root: t.values.Text(adoptFrom)}
	if !t.values.IsSet(adoptFrom) || t.values.IsSet(option.CAKey) || t.values.IsSet(option.Signer) || own.Exists(key) || !other.Exists(key) {
		return nil
	}
	if !own.Exists(cert) {
		if err := t.values.Set(option.CACert, adoptFrom.Key(), other.Path(cert)); err != nil {
			return err
		}
	}
	return t.values.Set(option.CAKey, adoptFrom.Key(), other.Path(key))
}
