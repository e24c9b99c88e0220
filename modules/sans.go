package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

var sansValues = &option.Option{Name: "values", Kind: option.List, Help: "classify these addresses and names instead of the inventory's"}

func sansModule() *module {
	return &module{name: "sans", options: offered(option.ForSANs, sansValues), needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		request := t.request()
		request.Args = t.values.List(sansValues)
		names, err := engine.Names(ctx, request)
		return struct {
			*engine.NameList
			Changed bool `json:"changed"`
		}{NameList: names}, err
	}}
}
