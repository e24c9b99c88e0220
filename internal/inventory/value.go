package inventory

import (
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// Value is a variable's rendered value. The errors of its methods name the place, the host and the variable.
type Value struct {
	Data   any    // string, bool, int64, float64, []any or map[string]any
	Source string // such as "group_vars/etcd.yml:3"
	Secret bool   // it came from a vault, and must not be echoed

	host, variable string
	node           *tree.Node // the definition, for the lines of a list's entries
}

func (v Value) errorf(format string, args ...any) *fault.Error {
	return fault.Errorf("%s: %s: %s %w", v.Source, v.host, v.variable, fmt.Errorf(format, args...))
}

// Text returns a scalar as Ansible prints it.
func (v Value) Text() (string, error) {
	switch v.Data.(type) {
	case []any:
		return "", v.errorf("is a list").Hint("give it a single value")
	case map[string]any:
		return "", v.errorf("is a mapping").Hint("give it a single value; in YAML, quote one that has a colon before a space or at its end")
	}
	return tree.Format(v.Data), nil
}

// Items returns the scalars in a value: lists are flattened, strings are split at commas, and what is null or empty is dropped.
func (v Value) Items() ([]Value, error) { return v.appendItems(nil) }

func (v Value) appendItems(items []Value) (_ []Value, err error) {
	item := v
	switch data := v.Data.(type) {
	case nil:
	case map[string]any:
		return nil, v.errorf("is or holds a mapping").Hint("give it a list of values; in YAML, quote one that has a colon before a space or at its end")
	case []any:
		for i, entry := range data {
			item.Data, item.node = entry, nil
			if v.node != nil && v.node.Kind == tree.List {
				item.node = &v.node.Children[i]
				item.Source = item.node.Source()
			}
			if items, err = item.appendItems(items); err != nil {
				return nil, err
			}
		}
	case string:
		for part := range strings.SplitSeq(data, ",") {
			if part = strings.TrimSpace(part); part != "" {
				item.Data = part
				items = append(items, item)
			}
		}
	default:
		items = append(items, item)
	}
	return items, nil
}

// Bool reads the value as ParseBool does.
func (v Value) Bool() (bool, error) {
	value, err := ParseBool(v.Data)
	if err != nil {
		return false, v.errorf("%w", err)
	}
	return value, nil
}

// ParseBool reads Ansible's loose booleans: true, yes, on, y, t and 1, and their opposites, in any case.
func ParseBool(value any) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(fmt.Sprint(value))) {
	case "true", "yes", "on", "y", "t", "1":
		return true, nil
	case "false", "no", "off", "n", "f", "0":
		return false, nil
	}
	return false, fault.Errorf("is not a boolean").Hint("write true or false")
}
