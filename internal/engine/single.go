package engine

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
)

// issueSingle makes one certificate for the names in the arguments.
func (r *run) issueSingle() (*Report, error) {
	if r.Options.On(option.PruneHosts) {
		return nil, fault.Usagef("--prune-hosts needs an inventory").Hint("give -i instead of names")
	}
	names, err := r.argumentNames()
	if err != nil {
		return nil, err
	}
	domain, err := profile.ParseOption(r.Options, option.DiscoverySRV)
	if err != nil {
		return nil, err
	}
	for _, name := range domain {
		names = append(names, &spec.Name{Name: name})
	}
	if err := r.openDir(); err != nil {
		return nil, err
	}
	// In kubeadm's directories the files end in .crt and .key.
	extension := ".pem"
	if r.dir.Exists("ca.crt") && !r.dir.Exists("ca.pem") {
		extension = ".crt"
	}
	ca := &spec.Authority{Name: "ca", CommonName: "etcd-ca", Cert: "ca" + extension, Key: spec.KeyFor("ca" + extension)}
	first := names[0].Value
	stem := cmp.Or(r.Options.Text(option.Name), strings.NewReplacer("*", "_wildcard", ":", "_").Replace(first))
	if err := spec.CheckFileName(stem); err != nil {
		return nil, fmt.Errorf("--name %w", err)
	}
	leaf := &spec.Leaf{Kind: &spec.Kind{Authority: ca, Usages: r.usages()}, Cert: stem + extension, Key: spec.KeyFor(stem + extension), Names: names}
	if leaf.Usages == nil {
		leaf.Usages = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	}
	subject := spec.FitCommonName(strings.ToValidUTF8(cmp.Or(r.Options.Text(option.CommonName), first), "?"))
	if leaf.Subject = spec.SubjectIfNew; r.Options.IsSet(option.CommonName) || r.Options.On(option.NoCN) {
		leaf.Subject = spec.SubjectAlways
	}
	if r.Options.On(option.NoCN) {
		leaf.Organization = []string{subject}
	} else {
		leaf.CommonName = subject
	}
	if !slices.Contains(leaf.Usages, x509.ExtKeyUsageServerAuth) {
		for _, name := range leaf.Names {
			name.Use = "" // nobody dials a client
		}
	}
	claims := spec.Claims{}
	if err := cmp.Or(claims.Claim("the CA", ca.Cert, ca.Key), claims.Claim("the certificate", leaf.Files()...)); err != nil {
		return nil, err
	}
	r.blueprint = &spec.Blueprint{Authorities: []*spec.Authority{ca}, Leaves: []*spec.Leaf{leaf}}
	if err := r.consultDNS(); err != nil {
		return nil, err
	}
	return r.converge(plan.Certify)
}
