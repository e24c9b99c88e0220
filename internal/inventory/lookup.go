package inventory

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/jinja"
	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// ErrUndefined marks a template that refers to a variable which the inventory does not define.
var ErrUndefined = jinja.ErrUndefined

// Lookup returns a host's variable, or the entry of a mapping that a dotted path names, rendering only what that takes.
// A variable that is missing, null or an empty string is not set. Errors name the place, the host and the variable.
func (inv *Inventory) Lookup(host, variable string) (v Value, set bool, err error) {
	h := inv.hostsByName[host]
	if h == nil {
		return Value{}, false, fmt.Errorf("the inventory has no host %q", host)
	}
	if name, ok := h.ownName(variable); ok {
		return Value{Data: name, Source: inv.HostSource(host), host: host, variable: variable}, true, nil
	}
	name, path, _ := strings.Cut(variable, ".")
	node, err := inv.definition(h, name)
	if node == nil {
		if near := inv.miscased[name]; near != nil {
			inv.warnf("%s: %s is not read as %s: as in Ansible, letter case matters", near.Source(), near.Key, name)
		}
		return Value{}, false, err
	}
	unsafe := false
	for path != "" && node.Kind == tree.Map {
		name, path, _ = strings.Cut(path, ".")
		unsafe = unsafe || node.Unsafe
		if node = node.Get(name); node == nil {
			return Value{}, false, nil
		}
	}
	v = Value{Source: node.Source(), host: host, variable: variable, node: node}
	r := renderer{Inventory: inv, env: jinja.Env{Positions: inv.memberPositions}}
	if v.Data, err = r.result(h, node, unsafe, path); err != nil {
		return Value{}, false, v.explain(err)
	}
	if v.Secret = r.env.Secret; v.Data == nil || v.Data == "" {
		return Value{}, false, nil
	}
	return v, true, nil
}

// placedError is a failure at a definition, which may be several references away from the variable that was asked for.
type placedError struct {
	node *tree.Node
	err  error // reads on from a variable's name: "is ...", "has ..."
}

func (e *placedError) Error() string { return e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

func (v Value) explain(err error) error {
	if locked, ok := errors.AsType[*lockedError](err); ok {
		return locked
	}
	placed, ok := errors.AsType[*placedError](err)
	switch {
	case !ok:
		return v.errorf("cannot be rendered: %w", err)
	case placed.node == v.node || placed.node.Key == "" && placed.node.File == v.node.File:
		v.Source = placed.node.Source()
		return v.errorf("%w", placed.err)
	case placed.node.Key == "":
		return v.errorf("needs a list's entry (%s), which %w", placed.node.Source(), placed.err)
	}
	return v.errorf("needs %s (%s), which %w", placed.node.Key, placed.node.Source(), placed.err)
}

// result renders a definition, follows the rest of a dotted path, and returns plain data.
func (r *renderer) result(h *host, node *tree.Node, unsafe bool, path string) (any, error) {
	value, err := r.render(&frame{renderer: r, host: h}, node, unsafe)
	for err == nil {
		if undefined, ok := value.(undefinedAt); ok {
			return nil, undefined.err
		}
		if path == "" {
			return r.plain(value)
		}
		mapping, ok := value.(jinja.Mapping)
		if !ok {
			break
		}
		var key string
		key, path, _ = strings.Cut(path, ".")
		value, _, err = mapping.Get(key)
	}
	return nil, err
}

func (r *renderer) plain(value any) (_ any, err error) {
	if err := r.env.Spend(1); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case jinja.Ambiguous:
		if tree.Format(value.Old) != tree.Format(value.New) {
			return nil, fault.Errorf("ansible-core 2.14 keeps the line end after it, and 2.20 does not").Hint("in YAML, write >- for >")
		}
		return value.New, nil
	case []any:
		list := make([]any, len(value))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = r.plain(value[i])
		}
		return list, err
	case jinja.Mapping:
		keys, err := value.Keys()
		entries := make(map[string]any, len(keys))
		for i := 0; i < len(keys) && err == nil; i++ {
			var entry any
			if entry, _, err = value.Get(keys[i]); err == nil {
				entries[keys[i]], err = r.plain(entry)
			}
		}
		return entries, err
	}
	return value, nil
}
