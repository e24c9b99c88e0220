package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/inventory/jinja"
)

// frame is the variables that one template sees. As a jinja.Mapping it is hostvars[host].
type frame struct {
	*renderer
	host        *host
	viaHostvars bool
	readsHost   bool // the result may differ from host to host
}

func (h *host) ownName(variable string) (string, bool) {
	switch variable {
	case "inventory_hostname":
		return h.name, true
	case "inventory_hostname_short":
		if _, err := netip.ParseAddr(h.name); err == nil {
			return h.name, true
		}
		short, _, _ := strings.Cut(h.name, ".")
		return short, true
	}
	return "", false
}

// variable implements jinja.Scope.
func (f *frame) variable(name string) (any, error) {
	value, found, err := f.find(name)
	if undefined, ok := value.(undefinedAt); ok {
		return undefined.Undefined, nil
	}
	if !found && err == nil {
		return jinja.Undefined{Name: name}, nil
	}
	return value, err
}

// Get implements jinja.Mapping.
func (f *frame) Get(name string) (any, bool, error) {
	value, found, err := f.find(name)
	if undefined, ok := value.(undefinedAt); ok {
		return nil, true, undefined.err // 2.14 gives the template's own text, so default() must not decide
	}
	return value, found, err
}

// Keys implements jinja.Mapping.
func (*frame) Keys() ([]string, error) {
	return nil, errors.New("sanmint does not evaluate all of a host's variables at once")
}

func (f *frame) find(name string) (value any, found bool, err error) {
	switch name {
	case "groups":
		return groupsView{f.renderer}, true, nil
	case "hostvars":
		if f.viaHostvars {
			return nil, true, errors.New("it uses hostvars and is itself read through hostvars, which ansible-core 2.14 cannot do")
		}
		return hostvarsView{f.renderer}, true, nil
	}
	f.readsHost = true
	if text, ok := f.host.ownName(name); ok {
		return text, true, nil
	}
	if name == "group_names" {
		return f.host.groupNames(), true, f.env.Spend(len(f.host.lineage.groups))
	}
	if isSetByAnsible(name) {
		return nil, true, fmt.Errorf("it uses %s, which only a running Ansible knows", name)
	}
	node, err := f.definition(f.host, name)
	switch {
	case err != nil:
		return nil, true, err
	case node == nil && isFact(name) && !f.host.hasFacts:
		// In a play it would be defined, so default() must not decide.
		return nil, true, fmt.Errorf("the fact %s is %w", name, ErrUndefined)
	case node == nil:
		return nil, false, nil
	}
	value, err = f.render(f, node, false)
	return value, true, err
}

func (h *host) groupNames() []any {
	var names []string
	for _, g := range h.lineage.groups[1:] { // all comes first
		names = append(names, g.name)
	}
	slices.Sort(names)
	return jinja.List(names)
}

func isSetByAnsible(name string) bool {
	switch name {
	case "inventory_dir", "inventory_file", "playbook_dir", "omit", "vars", "environment", "play_hosts", "role_name", "role_names", "role_path",
		"ansible_version", "ansible_check_mode", "ansible_diff_mode", "ansible_config_file", "ansible_forks", "ansible_limit", "ansible_verbosity",
		"ansible_inventory_sources", "ansible_run_tags", "ansible_skip_tags", "ansible_playbook_python",
		"range", "dict", "lookup", "query", "q", "now", "undef", "lipsum", "cycler", "joiner", "namespace", "self":
		return true
	}
	return strings.HasPrefix(name, "ansible_play_") || strings.HasPrefix(name, "ansible_role_")
}

// isFact tells gathered facts from the ansible_ variables that inventories set.
func isFact(name string) bool {
	rest, ok := strings.CutPrefix(name, "ansible_")
	if !ok || rest == "host" || rest == "port" || rest == "user" || rest == "password" || rest == "connection" {
		return false
	}
	return !slices.ContainsFunc([]string{"ssh_", "become", "winrm_", "private_", "python_interpreter"}, func(prefix string) bool {
		return strings.HasPrefix(rest, prefix)
	})
}

type hostvarsView struct{ *renderer }

func (v hostvarsView) Get(name string) (any, bool, error) {
	h := v.hostsByName[name]
	if h == nil && (name == "localhost" || name == "127.0.0.1" || name == "::1") {
		return nil, true, errors.New("it uses Ansible's implicit localhost")
	}
	if h == nil {
		return nil, false, nil
	}
	return &frame{renderer: v.renderer, host: h, viaHostvars: true}, true, nil
}

func (hostvarsView) Keys() ([]string, error) {
	return nil, errors.New("sanmint does not evaluate a loop over hostvars; groups['all'] has the same hosts")
}

type groupsView struct{ *renderer }

func (v groupsView) Get(name string) (any, bool, error) {
	g := v.groupsByName[name]
	if g == nil {
		return nil, false, nil
	}
	members, err := once(&v.cache.groups, g, func() ([]any, error) {
		list := jinja.List(hostNames(g.members()))
		if len(list) > 0 {
			positions := make(map[string]int, len(list))
			for i, h := range g.members() {
				positions[h.name] = i
			}
			v.cache.positions.Store(&list[0], positions)
		}
		return list, nil
	})
	return members, true, err
}

// memberPositions is jinja.Env's Positions.
func (inv *Inventory) memberPositions(list []any) map[string]int {
	stored, _ := inv.cache.positions.Load(&list[0])
	if positions, _ := stored.(map[string]int); len(positions) == len(list) { // and not a slice of it
		return positions
	}
	return nil
}

func (v groupsView) Keys() ([]string, error) {
	names := make([]string, len(v.groups))
	for i, g := range v.groups {
		names[i] = g.name
	}
	return names, v.env.Spend(len(names))
}
