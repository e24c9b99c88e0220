package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

var revoked = &option.Option{Name: "targets", Kind: option.List, Help: "the hosts, or the certificate files, to revoke"}

func revokeModule() *module {
	options := offered(option.ForRevoke, revoked)
	return &module{name: "revoke", options: options, required: []*option.Option{revoked}, needs: needsSettings, run: func(ctx context.Context, t *task) (any, error) {
		return t.report(ctx, engine.Revoke, t.values.List(revoked)...)
	}}
}
