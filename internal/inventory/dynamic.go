package inventory

import (
	"context"
	"os/exec"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/program"
	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// isListing tells the JSON of inventory scripts and ansible-inventory --list from a YAML inventory written as JSON.
func isListing(root *tree.Node) bool {
	isList := func(node *tree.Node) bool { return node != nil && node.Kind == tree.List }
	return slices.ContainsFunc(root.Children, func(entry tree.Node) bool {
		return entry.Key == "_meta" || isList(&entry) || isList(entry.Get("hosts")) || isList(entry.Get("children"))
	})
}

// readListing reads that JSON. Where it has no _meta, askHost, if not nil, gives each host's variables.
func (l *loader) readListing(root *tree.Node, askHost func(name string) (*tree.Node, error)) error {
	if root.Kind != tree.Map {
		return root.Errorf("expected a JSON object of groups, and found %s", root.Kind)
	}
	var listed []string
	for i := range root.Children {
		if entry := &root.Children[i]; entry.Key != "_meta" {
			hosts, err := l.readListedGroup(entry)
			if err != nil {
				return err
			}
			listed = append(listed, hosts...)
		}
	}
	slices.Sort(listed)
	listed = slices.Compact(listed)
	hostVars := root.Get("_meta").Get("hostvars")
	if hostVars == nil {
		hostVars = &tree.Node{Kind: tree.Map}
		for i := 0; i < len(listed) && askHost != nil; i++ {
			vars, err := askHost(listed[i])
			if err != nil {
				return err
			}
			vars.Key = listed[i]
			hostVars.Children = append(hostVars.Children, *vars)
		}
	}
	return l.readListedHostVars(hostVars, listed)
}

func (l *loader) readListedHostVars(hostVars *tree.Node, listed []string) error {
	if hostVars.Kind != tree.Map {
		return hostVars.Errorf("_meta.hostvars is %s, and Ansible needs a mapping", hostVars.Kind)
	}
	for i := range hostVars.Children {
		vars := &hostVars.Children[i]
		if vars.Kind != tree.Map {
			return vars.Errorf("the variables of host %q are %s, and Ansible needs a mapping", vars.Key, vars.Kind)
		}
		if _, found := slices.BinarySearch(listed, vars.Key); !found {
			l.warnf("%s: no group lists the host %q; as in Ansible, its variables are skipped", vars.Source(), vars.Key)
		} else if err := l.setHostVars(vars.Key, vars); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readListedGroup(entry *tree.Node) (hostNames []string, err error) {
	g, err := l.addGroup(l.groupName(entry.Key), entry)
	if err != nil {
		return nil, err
	}
	hosts, vars, children := entry.Get("hosts"), entry.Get("vars"), entry.Get("children")
	switch {
	case entry.Kind != tree.Map:
		hosts = entry
	case hosts == nil && vars == nil && children == nil:
		return nil, entry.Errorf("the group %q has no hosts, vars or children, so Ansible takes it for a host", g.name).
			Hint(`write an empty group as {"hosts": []}`)
	case vars != nil && vars.Kind != tree.Map:
		return nil, vars.Errorf("vars of group %q is %s, and Ansible needs a mapping", g.name, vars.Kind)
	}
	err = eachName(hosts, g, func(name *tree.Node) error {
		hostNames = append(hostNames, name.Text)
		return l.addHosts(g, []string{name.Text}, "", name)
	})
	if err == nil && vars != nil {
		err = l.setGroupVars(g, vars)
	}
	if err != nil {
		return nil, err
	}
	return hostNames, eachName(children, g, func(name *tree.Node) error {
		child, err := l.addGroup(l.groupName(name.Text), name)
		if err != nil {
			return err
		}
		return g.addChild(child, name)
	})
}

func eachName(list *tree.Node, g *group, visit func(*tree.Node) error) error {
	if list == nil {
		return nil
	}
	if list.Kind != tree.List {
		return list.Errorf("group %q: expected a list of names, and found %s", g.name, list.Kind)
	}
	for i := range list.Children {
		name := &list.Children[i]
		if name.Kind != tree.String {
			return name.Errorf("group %q: expected a name, and found %s", g.name, name.Kind)
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readScript(ctx context.Context, path string) error {
	ask := func(args ...string) (*tree.Node, error) {
		output, err := program.Command{Args: append([]string{path}, args...), Limit: maxFileSize}.Output(ctx)
		if err != nil {
			return nil, err
		}
		if args[0] == "--host" && strings.TrimSpace(string(output)) == "" {
			output = []byte("{}")
		}
		return tree.ParseJSON(output, &tree.File{Name: path + " (output)"})
	}
	root, err := ask("--list")
	if err != nil {
		return err
	}
	return l.readListing(root, func(name string) (*tree.Node, error) { return ask("--host", name) })
}

// readThroughAnsible has ansible-inventory read what only Ansible's own plugins can.
func (l *loader) readThroughAnsible(ctx context.Context, path, plugin string) error {
	executable, err := exec.LookPath("ansible-inventory")
	if err != nil || path == stdinName {
		return fault.Errorf("%s needs Ansible's %s inventory plugin, and so ansible-inventory on the PATH and a file to give it", path, plugin).
			Hint("install ansible-core, or save the output of ansible-inventory --list elsewhere and pass that")
	}
	command := program.Command{
		Args: []string{executable, "--list", "--export"},
		// Without these it prints what it could read, and exits 0.
		Env:   []string{"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true", "ANSIBLE_INVENTORY_UNPARSED_FAILED=true", "ANSIBLE_VERBOSITY=0"},
		Limit: maxFileSize,
	}
	sources := []string{path}
	if strings.HasSuffix(plugin, "constructed") {
		sources = l.sourcesRead // it works on the hosts that came before
	} else {
		command.Env = append(command.Env, "ANSIBLE_VARS_ENABLED=") // group_vars are read here, with their lines
	}
	for _, source := range sources {
		command.Args = append(command.Args, "--inventory="+source)
	}
	for _, vars := range l.options.ExtraVars {
		command.Args = append(command.Args, "--extra-vars="+vars)
	}
	if file := l.options.VaultPasswordFile; file != "" {
		command.Args = append(command.Args, "--vault-password-file="+file)
	}
	output, err := command.Output(ctx)
	if err != nil {
		return fault.Errorf("%s: %w", path, err)
	}
	root, err := tree.ParseJSON(output, &tree.File{Name: path + " (output)"})
	if err != nil {
		return err
	}
	return l.readListing(root, nil)
}
