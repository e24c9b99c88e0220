package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

func (r *run) discoveryDomain() (string, error) {
	domain, err := sans.Parse(r.Options.Text(option.DiscoverySRV))
	if err != nil {
		return "", fmt.Errorf("%s %w", r.Options.Source(option.DiscoverySRV), err)
	}
	if domain.Kind != sans.DNS || domain.IsWildcard() {
		return "", fault.Errorf("%s %q is not a domain", r.Options.Source(option.DiscoverySRV), domain.Origin.Input).
			Hint("give what etcd's --discovery-srv has, such as example.com")
	}
	return domain.Value, nil
}

// targets returns the hosts of the https record, or failing that of the plain one, and that record's name.
func targets(found resolve.Discovery) (hosts []string, record string) {
	listed, record := found.Secure, found.SecureName
	if len(listed) == 0 {
		listed, record = found.Plain, found.PlainName
	}
	for _, target := range listed {
		hosts = append(hosts, target.Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), record
}

// discoverMembers makes an inventory of the SRV record's targets.
func (r *run) discoverMembers() (*inventory.Inventory, error) {
	domain, err := r.discoveryDomain()
	if err != nil {
		return nil, err
	}
	if r.resolveMode() == resolveOff {
		return nil, fault.Usagef("with no inventory the members come from DNS, which --resolve off forbids").Hint("give -i, or leave out --resolve off")
	}
	if err := r.openResolver(true); err != nil {
		return nil, err
	}
	found := r.resolver.EtcdDiscovery(r.ctx, domain, r.Options.Text(option.DiscoverySRVName))
	members, record := targets(found)
	if len(members) == 0 || found.SecureStatus.Failed() {
		return nil, fault.Errorf("cannot find the members: the SRV record %s %s", found.SecureName, found.SecureStatus).
			Hint("publish it, or name the members in an inventory with -i")
	}
	var faults fault.List
	for _, member := range members {
		// Whoever can forge the answer would otherwise choose any name for a certificate.
		if member != domain && !strings.HasSuffix(member, "."+domain) {
			faults.Add(fault.Errorf("%s: the target %q lies outside %s", record, member, domain).
				Hint("mend the record, or name the members in an inventory with -i"))
		}
	}
	if faults.Err() != nil {
		return nil, faults.Err()
	}
	groups := map[string][]string{"etcd": members}
	for _, group := range r.Options.List(option.EtcdGroup) {
		groups[group] = members
	}
	return inventory.FromResolved(inventory.Resolved{Source: record, Hosts: members, Groups: groups})
}

// checkDiscovery warns about SRV records that etcd could not bootstrap from.
func (r *run) checkDiscovery() error {
	if !r.Options.IsSet(option.DiscoverySRV) {
		return nil
	}
	domain, err := r.discoveryDomain()
	if err != nil || r.resolveMode() == resolveOff {
		return err
	}
	if ready, err := r.resolverReady(); !ready {
		return err
	}
	found := r.resolver.EtcdDiscovery(r.ctx, domain, r.Options.Text(option.DiscoverySRVName))
	hosts, record := targets(found)
	switch {
	case len(found.Secure) > 0:
	case len(found.Plain) > 0 && !found.SecureStatus.Failed():
		r.warn("only the plain record %s exists, which gives http peers; publish %s for https", found.PlainName, found.SecureName)
	default:
		r.warn("the SRV record %s %s", found.SecureName, found.SecureStatus)
	}
	if r.limited != nil || r.Options.On(option.Partial) || r.profile == nil {
		return nil // the other targets' certificates are out of sight
	}
	for _, host := range hosts {
		covers := func(name *spec.Name) bool { return name.Covers(sans.ID{Kind: sans.DNS, Value: host}) }
		if !slices.ContainsFunc(r.blueprint.Leaves, func(leaf *spec.Leaf) bool { return leaf.Member && slices.ContainsFunc(leaf.Names, covers) }) {
			r.warn("no member's certificate covers %s, a target of %s; add it to that host's sanmint_sans", host, record)
		}
	}
	return nil
}
