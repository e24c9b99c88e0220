package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

func installModule() *module {
	return &module{name: "install", options: offered(option.ForInstall, incoming), needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		return t.report(ctx, engine.Install)
	}}
}
