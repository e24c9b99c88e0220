package engine

import (
	"context"
	"slices"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
)

// Description is what an inventory asks for, whatever any directory holds.
type Description struct {
	Leaves      []*spec.Leaf
	Copies      []spec.Copy
	KeyType     pki.KeyType // "" unless a setting demands one
	OpenSSLConf string
	Warnings    []string
}

// DescribeOptions returns the options that Describe reads.
func DescribeOptions() []*option.Option {
	return slices.Concat(option.ForConf, []*option.Option{option.KeyType, option.CopyCAKeys})
}

// Describe applies the profile to the inventory, and touches no directory.
func Describe(ctx context.Context, request Request) (*Description, error) {
	r := newRun(ctx, request)
	if err := r.loadBlueprint(DescribeOptions()); err != nil {
		return nil, err
	}
	config, err := r.configuration()
	if err != nil {
		return nil, err
	}
	return &Description{
		Leaves: r.blueprint.Leaves, Copies: r.blueprint.Copies, KeyType: pki.KeyType(r.Options.Text(option.KeyType)),
		OpenSSLConf: config.Text, Warnings: r.warnings,
	}, nil
}
