package inventory

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sanmint/sanmint/internal/inventory/hostspec"
	"github.com/sanmint/sanmint/internal/inventory/tree"
	"github.com/sanmint/sanmint/internal/inventory/vault"
)

const (
	allGroup       = "all"
	ungroupedGroup = "ungrouped"

	maxGroupDepth = 64
	// maxMentions bounds the places of hosts in groups, so that a few lines of ranges cannot fill the memory.
	maxMentions = 5_000_000
)

type host struct {
	name     string
	file     *tree.File
	line     int32
	hasFacts bool
	groups   []*group // those that list it
	layers   []layer  // its own variables, weakest first
	lineage  *lineage
}

type group struct {
	name     string
	id       int
	priority int64
	depth    int
	hosts    []*host // may repeat a host
	children []*group
	parents  map[*group]*tree.Node // with the place that made each a parent
	inline   map[string]*tree.Node
	files    [][]layer // from group_vars, for each directory of sources
	members  func() []*host
}

func newInventory() *Inventory {
	inv := &Inventory{hostsByName: map[string]*host{}, groupsByName: map[string]*group{}, replacedVars: map[string]bool{}}
	inv.decrypt = func(envelope string) ([]byte, error) { return vault.Decrypt([]byte(envelope), nil) }
	inv.newGroup(allGroup).adopt(inv.newGroup(ungroupedGroup), nil)
	return inv
}

func (inv *Inventory) newGroup(name string) *group {
	g := &group{name: name, id: len(inv.groups), priority: 1}
	g.members = sync.OnceValue(g.collectMembers)
	inv.groups = append(inv.groups, g)
	inv.groupsByName[name] = g
	return g
}

func (inv *Inventory) addGroup(name string, at *tree.Node) (*group, error) {
	if g := inv.groupsByName[name]; g != nil {
		return g, nil
	}
	if name == "" {
		return nil, at.Errorf("a group's name is empty")
	}
	if len(inv.groups) >= hostspec.MaxHosts {
		return nil, at.Errorf("there are more groups than the limit of %d", hostspec.MaxHosts)
	}
	return inv.newGroup(name), nil
}

func (g *group) adopt(child *group, at *tree.Node) {
	if _, known := child.parents[g]; known {
		return
	}
	if child.parents == nil {
		child.parents = map[*group]*tree.Node{}
	}
	child.parents[g] = at
	g.children = append(g.children, child)
}

func (g *group) addChild(child *group, at *tree.Node) error {
	if child.name == allGroup || g.name == ungroupedGroup || child.name == ungroupedGroup && g.name != allGroup {
		return at.Errorf("group %q cannot be a child of %q", child.name, g.name).Hint("Ansible fills all and ungrouped itself")
	}
	g.adopt(child, &tree.Node{File: at.File, Line: at.Line})
	return nil
}

func (inv *Inventory) setGroupVar(g *group, variable *tree.Node) error {
	if variable.OddKey {
		return nil // no template can name it
	}
	if variable.Key == "ansible_group_priority" {
		priority, err := strconv.ParseInt(strings.TrimSpace(variable.Text), 10, 64)
		if err != nil {
			return variable.Errorf("ansible_group_priority of group %q is not a whole number", g.name)
		}
		g.priority = priority
		return nil
	}
	if g.inline == nil {
		g.inline = map[string]*tree.Node{}
	}
	inv.define(g.inline, variable)
	return nil
}

func (inv *Inventory) define(vars map[string]*tree.Node, variable *tree.Node) {
	if vars[variable.Key] != nil {
		inv.replacedVars[variable.Key] = true
	}
	vars[variable.Key] = variable
}

func (inv *Inventory) setGroupVars(g *group, vars *tree.Node) error {
	for i := range vars.Children {
		if err := inv.setGroupVar(g, &vars.Children[i]); err != nil {
			return err
		}
	}
	return nil
}

// addHostSpec adds the hosts of a name with ranges and a port. The entry gives the place and the variables.
func (inv *Inventory) addHostSpec(g *group, spec string, entry *tree.Node) error {
	names, port, err := hostspec.Expand(spec)
	if err != nil {
		return entry.Errorf("the host %s %w", entry.File.Quote(spec), err)
	}
	if err := inv.addHosts(g, names, port, entry); err != nil {
		return err
	}
	for _, name := range names {
		if err := inv.setHostVars(name, entry); err != nil {
			return err
		}
	}
	return nil
}

func (inv *Inventory) addHosts(g *group, names []string, port string, at *tree.Node) error {
	if inv.mentions += len(names); inv.mentions > maxMentions {
		return at.Errorf("groups list more hosts than the limit of %d in all", maxMentions)
	}
	var initial []layer
	if port = strings.TrimLeft(port, "0"); port != "" {
		variable, _ := tree.Literal(port, at.File, at.Line)
		variable.Key = "ansible_port"
		initial = []layer{{vars: &tree.Node{Kind: tree.Map, Children: []tree.Node{variable}}}}
	}
	for _, name := range names {
		h := inv.hostsByName[name]
		if h == nil {
			if name == "" {
				return at.Errorf("a host's name is empty")
			}
			if len(inv.hosts) >= hostspec.MaxHosts {
				return at.Errorf("there are more hosts than the limit of %d", hostspec.MaxHosts)
			}
			h = &host{name: name, file: at.File, line: at.Line, layers: initial}
			inv.hosts = append(inv.hosts, h)
			inv.hostsByName[name] = h
		}
		h.groups = append(h.groups, g)
		g.hosts = append(g.hosts, h)
	}
	return nil
}

func (inv *Inventory) setHostVars(name string, vars *tree.Node) error {
	if len(vars.Children) == 0 {
		return nil
	}
	if namesake := inv.groupsByName[name]; namesake != nil {
		inv.warnf("%s: %q is both a host and a group; as in Ansible, these variables go to the group", vars.Source(), name)
		return inv.setGroupVars(namesake, vars)
	}
	h := inv.hostsByName[name]
	h.layers = append(h.layers, layer{vars: vars})
	return nil
}

// reconcile completes all and ungrouped, and gives each group its depth.
func (inv *Inventory) reconcile() error {
	all, ungrouped := inv.groupsByName[allGroup], inv.groupsByName[ungroupedGroup]
	for _, g := range inv.groups {
		if g != all && len(g.parents) == 0 {
			all.adopt(g, nil)
		}
	}
	grouped := func(h *host) bool {
		return slices.ContainsFunc(h.groups, func(g *group) bool { return g != all && g != ungrouped })
	}
	ungrouped.hosts = slices.DeleteFunc(ungrouped.hosts, grouped)
	for _, h := range inv.hosts {
		switch {
		case grouped(h):
			h.groups = slices.DeleteFunc(h.groups, func(g *group) bool { return g == ungrouped })
		case slices.Contains(h.groups, ungrouped):
		case inv.groupsByName[h.name] != nil && !inv.resolved:
			return h.file.Errorf(int(h.line), "the host %q is in no group and has a group's name, so Ansible confuses the two", h.name).
				Hint("rename one of them")
		default:
			h.groups = append(h.groups, ungrouped)
			ungrouped.hosts = append(ungrouped.hosts, h)
		}
	}
	return inv.measureDepths(all)
}

// measureDepths visits each group after all its parents. A group that this never reaches is in or below a cycle.
func (inv *Inventory) measureDepths(all *group) error {
	visitedParents := make([]int, len(inv.groups))
	for queue := []*group{all}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for _, child := range parent.children {
			if child.depth = max(child.depth, parent.depth+1); child.depth > maxGroupDepth {
				return child.parents[parent].Errorf("groups nest deeper than the limit of %d at %q", maxGroupDepth, child.name)
			}
			if visitedParents[child.id]++; visitedParents[child.id] == len(child.parents) {
				queue = append(queue, child)
			}
		}
	}
	unreached := func(g *group) bool { return visitedParents[g.id] < len(g.parents) }
	if stuck := slices.IndexFunc(inv.groups, unreached); stuck >= 0 {
		return cycleAbove(inv.groups[stuck], unreached)
	}
	return nil
}

func cycleAbove(g *group, unreached func(*group) bool) error {
	for seen := map[*group]bool{}; ; {
		seen[g] = true
		var next *group
		for parent := range g.parents {
			if unreached(parent) && (next == nil || parent.id < next.id) {
				next = parent
			}
		}
		if seen[next] {
			return g.parents[next].Errorf("making %q a child of %q closes a cycle of groups", g.name, next.name).
				Hint("a group cannot contain itself: remove one of the links")
		}
		g = next
	}
}

// collectMembers lists the group's own hosts and then its descendants', level by level.
func (g *group) collectMembers() []*host {
	var members []*host
	seenHosts := make(map[*host]struct{}, len(g.hosts))
	seenGroups := map[*group]bool{}
	for queue := []*group{g}; len(queue) > 0; queue = queue[1:] {
		for _, h := range queue[0].hosts {
			if seenHosts[h] = struct{}{}; len(seenHosts) > len(members) {
				members = append(members, h)
			}
		}
		for _, child := range queue[0].children {
			if !seenGroups[child] {
				seenGroups[child] = true
				queue = append(queue, child)
			}
		}
	}
	return members
}
