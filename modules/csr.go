package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

func csrModule() *module {
	return &module{name: "csr", options: offered(option.ForCSR, ship, incoming), needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		return t.report(ctx, engine.CSR)
	}}
}
