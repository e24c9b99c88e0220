package engine

import (
	"context"
	"crypto/x509"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Configuration is the result of Conf.
type Configuration struct {
	Text     string   `json:"text"`
	Warnings []string `json:"warnings"`

	sources []string
}

// Save writes the text to a file unless that has it already, and reports whether it had not.
func (c *Configuration) Save(file string, access store.Access, dryRun bool) (changed bool, err error) {
	if slices.ContainsFunc(c.sources, func(source string) bool { return store.SameFile(source, file) }) {
		return false, fault.Errorf("writing %s would replace the inventory", file).Hint("name another file")
	}
	if err := guardOutput(file, false); err != nil {
		return false, err
	}
	return store.Converge(file, []byte(c.Text), false, access, dryRun)
}

// Conf returns an openssl.conf with the names of all members, or with one host's subject and names.
func Conf(ctx context.Context, request Request) (*Configuration, error) {
	r := newRun(ctx, request)
	if err := r.loadBlueprint(option.ForConf); err != nil {
		return nil, err
	}
	return r.configuration()
}

func (r *run) configuration() (*Configuration, error) {
	if r.limitErr != nil {
		return nil, r.limitErr
	}
	config := sharedConfig(r.blueprint.Leaves)
	if host := r.Options.Text(option.Host); host != "" {
		i := slices.IndexFunc(r.blueprint.Leaves, func(leaf *spec.Leaf) bool { return leaf.Host == host })
		if i < 0 {
			return nil, fault.Errorf("--host: the profile %s gives no certificate to a host %q", r.profile.Name, host).
				Hint("give the host's inventory name; sanmint sans lists the members")
		}
		leaf := r.blueprint.Leaves[i]
		config = opensslconf.Config{CommonName: leaf.CommonName, Organization: leaf.Organization, Names: leaf.SANs(), Usages: leaf.Usages}
	}
	text, err := opensslconf.Render(config)
	return &Configuration{Text: string(text), Warnings: r.warnings, sources: r.Options.List(option.Inventories)}, err
}

// sharedConfig has the names of all the leaves, and the usages of kubespray's certificates.
func sharedConfig(leaves []*spec.Leaf) opensslconf.Config {
	config := opensslconf.Config{Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	listed := map[sans.ID]bool{}
	for _, leaf := range leaves {
		for _, name := range leaf.Names {
			if listed[name.ID] {
				continue
			}
			listed[name.ID], config.Names = true, append(config.Names, name.Name)
		}
	}
	return config
}
