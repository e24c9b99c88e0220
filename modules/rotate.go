package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

var (
	rotationStep = &option.Option{Name: "step", Choices: []string{"start", "switch", "finish", "status"}, Help: "the `STEP` to take"}
	rotatedCA    = &option.Option{Name: "ca", Help: "the `NAME` of the CA, where the directory has several"}
)

func rotateModule() *module {
	options := offered(option.ForRotate, rotationStep, rotatedCA)
	return &module{name: "rotate", options: options, required: []*option.Option{rotationStep}, needs: needsSettings, run: func(ctx context.Context, t *task) (any, error) {
		return t.report(ctx, engine.Rotate, append(t.values.List(rotationStep), t.values.List(rotatedCA)...)...)
	}}
}
