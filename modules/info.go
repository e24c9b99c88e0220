package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
)

var drift = &option.Option{Name: "drift", Kind: option.Switch, Default: "true", Help: "also compare the directory with the play's inventory"}

func infoModule() *module {
	return &module{name: "info", options: offered(option.ForCheck, drift), needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		request := t.request()
		if !t.values.On(drift) || len(t.inventory.Hosts()) == 0 {
			request.Inventory = nil
			delete(request.Options, option.DiscoverySRV) // which would stand in for an inventory
		}
		inspection, err := engine.Check(ctx, request)
		if err != nil {
			return nil, err
		}
		return struct {
			*engine.Inspection
			Changed bool `json:"changed"`
			Healthy bool `json:"healthy"`
		}{Inspection: inspection, Healthy: !finding.HasError(inspection.Findings)}, nil
	}}
}
