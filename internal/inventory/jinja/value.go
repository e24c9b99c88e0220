package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// ErrUndefined is the use of a variable or an entry that does not exist.
var ErrUndefined = errors.New("undefined")

// Undefined is the value of what does not exist. It is an error only once it is used.
type Undefined struct{ Name string }

// Err is the error of using it.
func (u Undefined) Err() error { return fmt.Errorf("%s is %w", u.Name, ErrUndefined) }

// Ambiguous is a template's result that has one type in ansible-core 2.14 and another in 2.20, such as "3" and 3.
// It can be used wherever both readings give the same.
type Ambiguous struct{ Old, New any }

// Mapping is a dictionary with string keys.
type Mapping interface {
	Get(key string) (value any, found bool, err error)
	Keys() ([]string, error)
}

// Dict is a Mapping that keeps its order. An entry that is an error fails when it is read.
type Dict struct {
	keys    []string
	entries map[string]any
}

// Set adds or replaces an entry.
func (d *Dict) Set(key string, value any) {
	if d.entries == nil {
		d.entries = map[string]any{}
	}
	if _, known := d.entries[key]; !known {
		d.keys = append(d.keys, key)
	}
	d.entries[key] = value
}

// Get implements Mapping.
func (d *Dict) Get(key string) (any, bool, error) {
	value, found := d.entries[key]
	if err, failed := value.(error); failed {
		return nil, true, err
	}
	return value, found, nil
}

// Keys implements Mapping.
func (d *Dict) Keys() ([]string, error) { return d.keys, nil }

func unsupported(format string, args ...any) error {
	return fmt.Errorf("sanmint does not evaluate "+format, args...)
}

func versionsDiffer(what string) error {
	return fmt.Errorf("%s differs between ansible-core 2.14 and 2.20", what)
}

// misuse is the error of an operation on a value of the wrong type.
func misuse(operation string, value any) error {
	kind := "a number"
	switch value := value.(type) {
	case Undefined:
		return value.Err()
	case Ambiguous:
		return versionsDiffer("the type of another template's result, which " + operation + " needs,")
	case nil:
		kind = "null"
	case bool:
		kind = "a boolean"
	case string:
		kind = "a string"
	case []any:
		kind = "a list"
	case Mapping:
		kind = "a mapping"
	}
	return unsupported("%s on %s", operation, kind)
}

// agreed applies an operation to a value, or to both readings of an ambiguous one.
func agreed[T comparable](value any, operation func(any) (T, error)) (T, error) {
	both, ambiguous := value.(Ambiguous)
	if !ambiguous {
		return operation(value)
	}
	old, oldErr := operation(both.Old)
	result, err := operation(both.New)
	if oldErr != nil || err != nil || old != result {
		return result, misuse("this", value)
	}
	return result, nil
}

// toText is Python's str, for scalars.
func toText(value any) (string, error) {
	return agreed(value, func(value any) (string, error) {
		switch value.(type) {
		case nil:
			return "None", nil
		case string, bool, int64, float64:
			return tree.Format(value), nil
		}
		return "", misuse("a conversion to text", value)
	})
}

func truth(value any) (bool, error) {
	return agreed(value, func(value any) (bool, error) {
		switch value := value.(type) {
		case nil:
			return false, nil
		case bool:
			return value, nil
		case int64:
			return value != 0, nil
		case float64:
			return value != 0, nil
		case string:
			return value != "", nil
		case []any:
			return len(value) > 0, nil
		case Mapping:
			keys, err := value.Keys()
			return len(keys) > 0, err
		}
		return false, misuse("a condition", value)
	})
}

func equal(left, right any) (bool, error) {
	return agreed(left, func(left any) (bool, error) {
		return agreed(right, func(right any) (bool, error) { return equalPlain(left, right) })
	})
}

func equalPlain(left, right any) (same bool, err error) {
	for _, side := range []any{left, right} {
		switch side.(type) {
		case Undefined, Mapping, float64:
			return false, misuse("a comparison", side)
		}
	}
	leftList, leftIsList := left.([]any)
	rightList, rightIsList := right.([]any)
	if !leftIsList && !rightIsList {
		return asNumber(left) == asNumber(right), nil
	}
	same = leftIsList && rightIsList && len(leftList) == len(rightList)
	for i := 0; same && i < len(leftList); i++ {
		same, err = equal(leftList[i], rightList[i])
	}
	return same, err
}

// asNumber makes True equal 1, as it does in Python.
func asNumber(value any) any {
	switch value {
	case true:
		return int64(1)
	case false:
		return int64(0)
	}
	return value
}

// sequence returns what a loop over the value visits. Entries may be undefined.
func sequence(operation string, value any) ([]any, error) {
	switch value := value.(type) {
	case []any:
		return value, nil
	case Mapping:
		keys, err := value.Keys()
		return List(keys), err
	}
	return nil, misuse(operation, value)
}

// List makes a list value of strings.
func List(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// checkDefined fails if anything inside the value is undefined.
func (e *Env) checkDefined(value any) error {
	var inner []any
	switch value := value.(type) {
	case Undefined:
		return value.Err()
	case []any:
		inner = value
	case *Dict:
		for _, key := range value.keys {
			inner = append(inner, value.entries[key])
		}
	}
	err := e.Spend(len(inner))
	for i := 0; err == nil && i < len(inner); i++ {
		err = e.checkDefined(inner[i])
	}
	return err
}

// isDictAttribute reports the names that Jinja takes for a Python method of a mapping, and not for a key.
func isDictAttribute(name string) bool {
	return strings.HasPrefix(name, "_") ||
		slices.Contains([]string{"clear", "copy", "fromkeys", "get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"}, name)
}

// entry is container[key], or container.key if dotted.
func entry(container, key any, dotted bool) (any, error) {
	if _, undefined := key.(Undefined); undefined {
		return nil, misuse("a subscript", key)
	}
	name, isName := key.(string)
	position, isPosition := key.(int64)
	switch container := container.(type) {
	case Undefined:
		return container, nil
	case nil:
		return Undefined{Name: "an entry of null"}, nil
	case Mapping:
		if !isName {
			return nil, misuse("a mapping's subscript", key)
		}
		value, found, err := container.Get(name)
		if (dotted || !found) && isDictAttribute(name) {
			return nil, unsupported("%q, which is also a method of mappings", name)
		}
		if !found && err == nil {
			value = Undefined{Name: fmt.Sprintf("the entry %q", name)}
		}
		return value, err
	case []any:
		if !isPosition {
			return nil, misuse("a list's subscript", key)
		}
		if length := int64(len(container)); position >= -length && position < length {
			return container[(position+length)%length], nil
		}
		return Undefined{Name: fmt.Sprintf("entry %d of a list of %d", position, len(container))}, nil
	case string:
		if isPosition {
			return entry(List(strings.Split(container, "")), key, false)
		}
	}
	return nil, misuse("a subscript", container)
}

// slice is container[first:end]. A nil bound is open.
func slice(container, first, end any) (any, error) {
	list, isList := container.([]any)
	text, isText := container.(string)
	if !isList && !isText {
		return nil, misuse("a slice", container)
	}
	runes := []rune(text)
	length := int64(len(list) + len(runes))
	bounds := [2]int64{0, length}
	for i, bound := range []any{first, end} {
		switch bound := bound.(type) {
		case nil:
		case int64:
			if bound < 0 {
				bound += length
			}
			bounds[i] = min(max(bound, 0), length)
		default:
			return nil, misuse("a slice", bound)
		}
	}
	if bounds[0] = min(bounds[0], bounds[1]); isText {
		return string(runes[bounds[0]:bounds[1]]), nil
	}
	return list[bounds[0]:bounds[1]], nil
}
