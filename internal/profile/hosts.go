package profile

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
)

// members is a set of hosts, before its conditions are tested.
type members struct {
	hosts []string
	has   map[string]bool
}

func (m *members) add(host string) {
	if !m.has[host] {
		m.has[host] = true
		m.hosts = append(m.hosts, host)
	}
}

func (m *members) without(others *members) *members {
	rest := &members{has: map[string]bool{}}
	for _, host := range m.hosts {
		if !others.has[host] {
			rest.add(host)
		}
	}
	return rest
}

// resolveHostSets finds the hosts of every set.
func (b *builder) resolveHostSets() {
	b.sets = map[string]*members{}
	names := slices.Sorted(maps.Keys(b.Hosts))
	for _, name := range names {
		b.sets[name] = b.groupMembers(b.Hosts[name])
	}
	for _, name := range names {
		set := b.Hosts[name]
		switch {
		case len(b.sets[name].hosts) > 0 || b.Options.IsSet(groupOption(set)):
		case set.Otherwise != "" && !b.anyGroupExists(set.Groups):
			b.sets[name] = b.sets[set.Otherwise]
		case set.Members && !b.Options.On(option.Partial):
			b.faults.Add(b.noMembers(set))
		}
	}
	for _, name := range names {
		if except := b.Hosts[name].Except; except != "" {
			b.sets[name] = b.sets[name].without(b.sets[except])
		}
	}
	b.blueprint.Members = b.candidates(slices.DeleteFunc(names, func(name string) bool { return !b.Hosts[name].Members }))
}

func groupOption(set *hostSet) *option.Option {
	switch set.Option {
	case option.EtcdGroup.Name:
		return option.EtcdGroup
	case option.ClientGroup.Name:
		return option.ClientGroup
	}
	return nil
}

func (b *builder) groupMembers(set *hostSet) *members {
	groups, chosen := set.Groups, groupOption(set)
	if b.Options.IsSet(chosen) {
		groups = strings.FieldsFunc(strings.Join(b.Options.List(chosen), ","), func(r rune) bool { return r == ',' || r == ' ' })
	}
	found := &members{has: map[string]bool{}}
	for _, group := range groups {
		hosts, exists := b.Inventory.Group(group)
		if b.Options.IsSet(chosen) && !b.Options.On(option.Partial) && (!exists || (set.Members && len(hosts) == 0)) {
			b.faults.Add(fault.Errorf("%s: the inventory has no hosts in a group %q; %s", b.Options.Source(chosen), group, b.listGroups()).
				Hint("name one of those"))
		}
		for _, host := range hosts {
			found.add(host)
		}
	}
	return found
}

func (b *builder) anyGroupExists(groups []string) bool {
	return slices.ContainsFunc(groups, func(group string) bool {
		_, exists := b.Inventory.Group(group)
		return exists
	})
}

func (b *builder) noMembers(set *hostSet) error {
	if b.anyGroupExists(set.Groups) {
		return fault.Errorf("the group %q has no hosts", set.Groups[0]).
			Hint("add its members; if this inventory is only part of the cluster, give --partial")
	}
	hint := "add that group"
	if chosen := groupOption(set); chosen != nil {
		hint = "name the members' group with " + chosen.Flag()
	}
	return fault.Errorf("the inventory has no group %q; %s", set.Groups[0], b.listGroups()).
		Hint("%s, or give every host a certificate with --profile hosts", hint)
}

func (b *builder) listGroups() string {
	const most = 30
	groups := b.Inventory.Groups()
	if len(groups) > most {
		groups = append(groups[:most:most], "…")
	}
	if len(groups) == 0 {
		return "it has no groups"
	}
	return "its groups are " + strings.Join(groups, ", ")
}

// candidates returns the hosts of the named sets, each once, whatever the limit and the conditions say.
func (b *builder) candidates(sets []string) []string {
	var hosts []string
	for i, name := range sets {
		for _, host := range b.sets[name].hosts {
			if !slices.ContainsFunc(sets[:i], func(earlier string) bool { return b.sets[earlier].has[host] }) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// isIn reports whether the host is in one of the sets, and meets its conditions.
func (h *host) isIn(sets []string) bool {
	return slices.ContainsFunc(sets, func(name string) bool { return h.sets[name].has[h.name] && h.meets(h.Hosts[name].When) })
}

func shortName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	short, _, _ := strings.Cut(host, ".")
	return short
}

// shortNameHolders returns, for each short name that several hosts have, the one that gets it:
// the host that has no other name, else the first.
func shortNameHolders(hosts []string) map[string]string {
	first, contested := make(map[string]string, len(hosts)), map[string]string{}
	for _, host := range hosts {
		short := shortName(host)
		holder, taken := first[short]
		if !taken || host == short {
			holder = host
			first[short] = host
		}
		if taken {
			contested[short] = holder
		}
	}
	return contested
}
