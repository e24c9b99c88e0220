package inventory

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// maxInherited bounds the groups that hosts inherit from, summed over the distinct combinations of groups.
const maxInherited = 10_000_000

// layer is one step of Ansible's precedence: a set of variables, or a file that could not be decrypted.
type layer struct {
	vars   *tree.Node            // a host's few variables are scanned
	index  map[string]*tree.Node // a group's many are indexed
	locked *lockedError
}

// lockedError names no host and no variable, so that all the look-ups it blocks make one message.
type lockedError struct{ error }

func (l *layer) get(name string) *tree.Node {
	if l.index != nil {
		return l.index[name]
	}
	return l.vars.Get(name)
}

func (l *layer) each(visit func(*tree.Node)) {
	for _, variable := range l.index {
		visit(variable)
	}
	for i := 0; l.index == nil && l.vars != nil && i < len(l.vars.Children); i++ {
		visit(&l.vars.Children[i])
	}
}

func (g *group) layers() []layer { return append(slices.Concat(g.files...), layer{index: g.inline}) }

// lineage is what the hosts of one combination of groups share.
type lineage struct {
	groups []*group // with their ancestors, weakest first
	layers []layer  // weakest first
}

// rankGroups gives each host its lineage.
func (inv *Inventory) rankGroups() error {
	inv.groupVarNames = map[string]bool{}
	for _, g := range inv.groups {
		for _, l := range g.layers() {
			inv.lockedGroups = inv.lockedGroups || l.locked != nil
			for name := range l.index {
				inv.groupVarNames[name] = true
			}
		}
	}
	shared := map[string]*lineage{}
	var key []byte
	inherited := 0
	for _, h := range inv.hosts {
		key = key[:0]
		for _, g := range h.groups {
			key = binary.AppendVarint(key, int64(g.id))
		}
		if h.lineage = shared[string(key)]; h.lineage != nil {
			continue
		}
		h.lineage = newLineage(h.groups)
		shared[string(key)] = h.lineage
		if inherited += len(h.lineage.groups); inherited > maxInherited {
			return h.file.Errorf(int(h.line), "hosts inherit from more groups than the limit of %d in all", maxInherited)
		}
	}
	return nil
}

func newLineage(direct []*group) *lineage {
	var groups []*group
	seen := map[*group]bool{}
	for pending := slices.Clone(direct); len(pending) > 0; pending = pending[1:] {
		if g := pending[0]; !seen[g] {
			seen[g] = true
			groups = append(groups, g)
			for parent := range g.parents {
				pending = append(pending, parent)
			}
		}
	}
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
	var layers []layer
	for _, g := range groups {
		if g.inline != nil {
			layers = append(layers, layer{index: g.inline})
		}
	}
	// Every group_vars/all is weaker than any other group's file. Among those, a later directory beats a deeper group.
	all := groups[0]
	layers = append(layers, slices.Concat(all.files...)...)
	for dir := range all.files {
		for _, g := range groups[1:] {
			layers = append(layers, g.files[dir]...)
		}
	}
	return &lineage{groups: groups, layers: layers}
}

// definition returns the strongest definition of a variable, or nil.
func (inv *Inventory) definition(h *host, name string) (*tree.Node, error) {
	node, err := inv.strongestDefinition(h, name)
	if inv.mergesHashes && node != nil && node.Kind == tree.Map && inv.isRedefined(h, name, node) {
		refused := *node
		refused.Refuse("is a mapping with several definitions, which hash_behaviour = merge combines and sanmint does not",
			"define it once; or "+collectionHint)
		return &refused, nil
	}
	return node, err
}

func (inv *Inventory) strongestDefinition(h *host, name string) (*tree.Node, error) {
	if node := inv.extraVars[name]; node != nil {
		return node, nil
	}
	node, err := strongest(h.layers, name)
	if node == nil && err == nil && (inv.lockedGroups || inv.groupVarNames[name]) {
		return strongest(h.lineage.layers, name)
	}
	return node, err
}

func strongest(layers []layer, name string) (*tree.Node, error) {
	for _, l := range slices.Backward(layers) {
		if l.locked != nil {
			return nil, l.locked
		}
		if node := l.get(name); node != nil {
			return node, nil
		}
	}
	return nil, nil
}

// isRedefined reports whether a weaker definition may also be a mapping. A group keeps only the last of its inline
// definitions, so those that were replaced are remembered apart.
func (inv *Inventory) isRedefined(h *host, name string, winner *tree.Node) bool {
	return inv.replacedVars[name] || slices.ContainsFunc(slices.Concat(h.layers, h.lineage.layers), func(l layer) bool {
		other := l.get(name)
		return l.locked != nil || other != nil && other != winner && other.Kind == tree.Map
	})
}

// findMiscased notes the likes of IP and Access_IP, which are other variables than the ones that were meant.
func (inv *Inventory) findMiscased() {
	inv.miscased = map[string]*tree.Node{}
	note := func(variable *tree.Node) {
		if lower := strings.ToLower(variable.Key); lower != variable.Key && inv.miscased[lower] == nil {
			inv.miscased[lower] = variable
		}
	}
	for _, h := range inv.hosts {
		for _, l := range h.layers {
			l.each(note)
		}
	}
	for _, g := range inv.groups {
		for _, l := range g.layers() {
			l.each(note)
		}
	}
	(&layer{index: inv.extraVars}).each(note)
}
