package engine

import (
	"context"

	"github.com/sanmint/sanmint/internal/option"
)

// Settings returns the request's options, with those of the given ones that only its Inventory sets.
func Settings(ctx context.Context, request Request, options []*option.Option) (option.Values, error) {
	r := newRun(ctx, request)
	r.applyLimit()
	return r.Options, r.readSettings(options)
}

// Scope says which hosts a run is about.
type Scope struct {
	Holders []string `json:"holders"` // the hosts inside the limit that get a certificate
	Members []string `json:"members"` // the hosts that the cluster depends on, inside the limit or not
}

// Hosts applies the profile to the inventory, and reads neither a directory nor DNS.
func Hosts(ctx context.Context, request Request) (*Scope, error) {
	r := newRun(ctx, request)
	if err := r.buildBlueprint(option.ForSANs); err != nil {
		return nil, err
	}
	scope := &Scope{Holders: []string{}, Members: append([]string{}, r.blueprint.Members...)}
	for _, leaves := range byHost(r.blueprint.Leaves) {
		scope.Holders = append(scope.Holders, leaves[0].Host)
	}
	return scope, nil
}
