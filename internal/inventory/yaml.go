package inventory

import (
	"strings"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// readYAML reads the shape of Ansible's YAML inventory, which JSON can have too.
func (l *loader) readYAML(root *tree.Node) error {
	for i := range root.Children {
		entry := &root.Children[i]
		var err error
		if entry.Kind == tree.Map || entry.Kind == tree.Null {
			_, err = l.readYAMLGroup(entry, 1)
		} else {
			err = l.skip(entry, entry.Anchored, "is not a group, which is a mapping with hosts, vars or children")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip passes over an entry as Ansible does, unless hosts or variables may be lost with it.
// What is anchored is there to be referred to.
func (l *loader) skip(entry *tree.Node, anchored bool, why string) error {
	switch key := entry.File.Quote(entry.Key); {
	case anchored || entry.Kind == tree.Null:
	case len(entry.Children) > 0:
		return entry.Errorf("%s %s", key, why).Hint("Ansible would skip all that it holds: check the spelling and the indentation")
	default:
		l.warnf("%s: %s %s; as in Ansible, it is skipped", entry.Source(), key, why)
	}
	return nil
}

func needsQuotes(entry *tree.Node, what string) error {
	return entry.Errorf("Ansible's YAML does not take the %s name %s for a string", what, entry.File.Quote(entry.Key)).Hint("quote it")
}

func (l *loader) readYAMLGroup(definition *tree.Node, depth int) (*group, error) {
	switch {
	case definition.OddKey:
		return nil, needsQuotes(definition, "group")
	case definition.Kind != tree.Map && definition.Kind != tree.Null:
		return nil, definition.Errorf("the group %q is %s", definition.Key, definition.Kind).
			Hint("a group is a mapping with hosts, vars or children")
	case depth > maxGroupDepth+1:
		return nil, definition.Errorf("groups nest deeper than the limit of %d at %q", maxGroupDepth, definition.Key)
	}
	g, err := l.addGroup(l.groupName(definition.Key), definition)
	for i := 0; i < len(definition.Children) && err == nil; i++ {
		switch section := &definition.Children[i]; section.Key {
		case "hosts", "vars", "children":
			err = l.readYAMLSection(g, section, depth)
		default:
			err = l.skip(section, definition.Anchored || section.Anchored, "is not one of a group's keys: hosts, vars and children")
		}
	}
	return g, err
}

func (l *loader) readYAMLSection(g *group, section *tree.Node, depth int) error {
	entries := section.Children
	switch {
	case section.Kind == tree.String && !strings.ContainsAny(section.Text, " ,"):
		entries = []tree.Node{{Key: section.Text, File: section.File, Line: section.Line}}
	case section.Kind != tree.Map && section.Kind != tree.Null:
		return section.Errorf("%s of group %q is %s, and Ansible needs a mapping", section.Key, g.name, section.Kind).
			Hint(`write each name on its own line, with a colon after it and no "- " before it`)
	}
	for i := range entries {
		var err error
		switch entry := &entries[i]; section.Key {
		case "vars":
			err = l.setGroupVar(g, entry)
		case "hosts":
			err = l.readYAMLHost(g, entry)
		default:
			var child *group
			if child, err = l.readYAMLGroup(entry, depth+1); err == nil {
				err = g.addChild(child, entry)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readYAMLHost(g *group, entry *tree.Node) error {
	if entry.OddKey {
		return needsQuotes(entry, "host")
	}
	if entry.Kind != tree.Map && !isEmpty(entry) {
		return entry.Errorf("the variables of host %s are %s, and Ansible needs a mapping", entry.File.Quote(entry.Key), entry.Kind).
			Hint(`write "name: value" lines, indented under the host`)
	}
	return l.addHostSpec(g, entry.Key, entry)
}

func isEmpty(node *tree.Node) bool {
	return node.Kind == tree.Null || node.Text == "" && len(node.Children) == 0
}
