package inventory

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// ErrUndefined marks a template that refers to a variable which the inventory does not define.
var ErrUndefined = errors.New("undefined")

const collectionHint = "let Ansible evaluate it, by running sanmint through the sanmint.pki collection"

type renderCache struct{}

// Lookup returns a host's variable, or the entry of a mapping that a dotted path names.
// A variable that is missing, null or an empty string is not set.
func (inv *Inventory) Lookup(host, variable string) (v Value, set bool, err error) {
	h := inv.hostsByName[host]
	if h == nil {
		return Value{}, false, fmt.Errorf("the inventory has no host %q", host)
	}
	if variable == "inventory_hostname" {
		return Value{Data: host, Source: inv.HostSource(host), host: host, variable: variable}, true, nil
	}
	name, path, nested := strings.Cut(variable, ".")
	node, err := inv.definition(h, name)
	for nested && node != nil {
		name, path, nested = strings.Cut(path, ".")
		node = node.Get(name)
	}
	if node == nil {
		return Value{}, false, err
	}
	v = Value{Source: node.Source(), Secret: node.File.Secret, host: host, variable: variable, node: node}
	if v.Data, err = plain(node); err != nil {
		return Value{}, false, v.errorf("%w", err)
	}
	return v, v.Data != nil && v.Data != "", nil
}

func plain(node *tree.Node) (_ any, err error) {
	switch node.Kind {
	case tree.Refused:
		return nil, errors.New(node.Text)
	case tree.Encrypted:
		return nil, errors.New("is encrypted")
	case tree.List:
		list := make([]any, len(node.Children))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = plain(&node.Children[i])
		}
		return list, err
	case tree.Map:
		entries := map[string]any{}
		for i := 0; i < len(node.Children) && err == nil; i++ {
			entries[node.Children[i].Key], err = plain(&node.Children[i])
		}
		return entries, err
	}
	if strings.Contains(node.Text, "{{") || strings.Contains(node.Text, "{%") {
		return nil, fmt.Errorf("is a template, so its value is %w", ErrUndefined)
	}
	return node.Scalar(), nil
}
