// Package inventory reads Ansible inventories. For each variable it gives Ansible's value, with its file and line,
// or an error that says why it cannot: never a different value.
package inventory

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// Options says what to load. The fields match Ansible's flags.
type Options struct {
	Sources           []string // files, directories, comma lists, or "-" for Stdin
	ExtraVars         []string // key=value pairs, JSON, YAML or @file
	FactsDir          string   // a jsonfile fact cache
	VaultPasswordFile string
	SkipLocked        bool // pass over variable files that cannot be decrypted
	Stdin             io.Reader
}

// Inventory is hosts, groups and variables. It is safe for concurrent use.
type Inventory struct {
	hosts        []*host // in order of first mention
	hostsByName  map[string]*host
	groups       []*group // in order of first mention
	groupsByName map[string]*group
	mentions     int

	extraVars     map[string]*tree.Node
	groupVarNames map[string]bool       // every name that some group sets
	miscased      map[string]*tree.Node // variables with capitals in their names, by their lower case
	lockedGroups  bool                  // some group has a locked file
	mergesHashes  bool                  // hash_behaviour = merge
	replacedVars  map[string]bool       // names that one group, or the extra variables, defined twice
	resolved      bool                  // Ansible has rendered the values already

	decrypt func(envelope string) ([]byte, error)
	cache   renderCache

	mutex    sync.Mutex
	warnings []string
}

// Load reads the sources in order, with the group_vars and host_vars beside them.
func Load(ctx context.Context, o Options) (*Inventory, error) {
	l, err := newLoader(ctx, o)
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{l.readExtraVars, l.readSources, l.addKubesprayGroups, l.readVarsDirs, l.readFacts} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	l.findMiscased()
	return l.Inventory, l.rankGroups()
}

// Resolved is an inventory whose values are already rendered, as Ansible hands it to a module.
type Resolved struct {
	Source   string                    // for messages
	Hosts    []string                  // the order of the hosts; optional
	Groups   map[string][]string       // each group with all its hosts
	HostVars map[string]map[string]any // decoded JSON
}

// FromResolved evaluates nothing: a value that still holds a template is ErrUndefined at Lookup,
// because that is how ansible-core 2.14 passes on a reference to an undefined variable.
func FromResolved(r Resolved) (*Inventory, error) {
	inv := newInventory()
	inv.resolved = true
	file := &tree.File{Name: r.Source}
	at := &tree.Node{File: file}
	add := func(groupName string, hosts []string) error {
		g, err := inv.addGroup(groupName, at)
		if err != nil {
			return err
		}
		return inv.addHosts(g, hosts, "", at)
	}
	if err := add(allGroup, slices.Concat(r.Hosts, r.Groups[allGroup])); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.Groups)) {
		if err := add(name, r.Groups[name]); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.HostVars)) {
		vars, err := tree.FromDecoded(r.HostVars[name], file)
		if err == nil {
			err = add(allGroup, []string{name})
		}
		if err != nil {
			return nil, err
		}
		inv.hostsByName[name].layers = []layer{{vars: vars}}
	}
	return inv, inv.reconcile()
}

// Hosts returns the hosts in the order in which the inventory first mentions them.
func (inv *Inventory) Hosts() []string { return hostNames(inv.hosts) }

// HostSource names the file and line that first mention a host.
func (inv *Inventory) HostSource(host string) string {
	h := inv.hostsByName[host]
	if h == nil {
		return ""
	}
	return h.file.At(int(h.line))
}

// Groups returns the groups' names, sorted, without all and ungrouped.
func (inv *Inventory) Groups() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inv.groupsByName)), func(name string) bool {
		return name == allGroup || name == ungroupedGroup
	})
}

// Group returns a group's hosts, those of its children included, in Ansible's order.
func (inv *Inventory) Group(name string) (hosts []string, exists bool) {
	g := inv.groupsByName[name]
	if g == nil {
		return nil, false
	}
	return hostNames(g.members()), true
}

// Warnings returns what Load, Select and Lookup have passed over so far.
func (inv *Inventory) Warnings() []string {
	inv.mutex.Lock()
	defer inv.mutex.Unlock()
	return slices.Clone(inv.warnings)
}

func (inv *Inventory) warnf(format string, args ...any) {
	const most = 100 // a generated file can repeat one slip for every host
	inv.mutex.Lock()
	defer inv.mutex.Unlock()
	if len(inv.warnings) == most {
		return
	}
	if warning := fmt.Sprintf(format, args...); !slices.Contains(inv.warnings, warning) {
		inv.warnings = append(inv.warnings, warning)
	}
}

func hostNames(hosts []*host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	return names
}
