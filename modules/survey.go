package modules

import (
	"context"
	"maps"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

var surveyed = &option.Option{Name: "host", Help: "also return the certificates of this `HOST`, and return everything under its name"}

// signerName is the key of a survey that is about no host. No host can have it, since it is no file name.
const signerName = "/signer"

func surveyModule() *module {
	options := offered(option.ForSANs, option.Dir, surveyed)
	return &module{name: "survey", options: options, needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		request := t.request()
		scope, err := engine.Hosts(ctx, request)
		if err != nil {
			return nil, err
		}
		name := signerName
		if t.values.IsSet(surveyed) {
			name = t.values.Text(surveyed)
		}
		request.Options = maps.Clone(request.Options)
		delete(request.Options, option.Limit)
		if err := request.Options.Set(option.Limit, surveyed.Key(), name); err != nil {
			return nil, err
		}
		shipment, err := engine.Survey(ctx, request)
		return struct {
			*engine.Scope
			Changed  bool                       `json:"changed"`
			Outgoing map[string]engine.Shipment `json:"outgoing"`
		}{Scope: scope, Outgoing: map[string]engine.Shipment{name: shipment}}, err
	}}
}
