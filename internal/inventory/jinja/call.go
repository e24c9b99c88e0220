package jinja

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// call is the use of a filter, a test or a method.
type call struct {
	name      string
	subject   any
	arguments []any
	keywords  []string // the names of the last arguments
}

// parameter is one that a call may give. Where its default is required{}, the call must.
type parameter struct {
	name  string
	value any
}

type required struct{}

func (c call) positional() []any { return c.arguments[:len(c.arguments)-len(c.keywords)] }

// bind returns a value for each parameter.
func (c call) bind(parameters ...parameter) ([]any, error) {
	refusal := func() error { return unsupported("%s with these arguments", c.name) }
	values := slices.Clone(c.positional())
	given := len(values)
	if given > len(parameters) {
		return nil, refusal()
	}
	for _, p := range parameters[given:] {
		values = append(values, p.value)
	}
	for i, keyword := range c.keywords {
		at := slices.IndexFunc(parameters, func(p parameter) bool { return p.name == keyword })
		if at < given {
			return nil, refusal()
		}
		values[at] = c.arguments[given+i]
	}
	if slices.Contains(values, any(required{})) {
		return nil, refusal()
	}
	return values, nil
}

// bindText is bind for parameters that are all strings.
func (c call) bindText(parameters ...parameter) ([]string, error) {
	values, err := c.bind(parameters...)
	texts := make([]string, len(values))
	for i, value := range values {
		var ok bool
		if texts[i], ok = value.(string); !ok {
			return nil, misuse("an argument of "+c.name, value)
		}
	}
	return texts, err
}

func (c call) noArguments() error {
	_, err := c.bind()
	return err
}

// inner is the call that map, select and their kin make for each entry: its name is their argument at position.
func (c call) inner(position int) (call, error) {
	if len(c.positional()) <= position {
		return call{}, unsupported("%s with these arguments", c.name)
	}
	name, ok := c.arguments[position].(string)
	if !ok {
		return call{}, misuse("an argument of "+c.name, c.arguments[position])
	}
	return call{name: name, arguments: c.arguments[position+1:], keywords: c.keywords}, nil
}

func (s *state) test(c call) (bool, error) {
	c.name = strings.TrimPrefix(c.name, "ansible.builtin.")
	_, undefined := c.subject.(Undefined)
	switch c.name {
	case "defined", "undefined":
		return undefined == (c.name == "undefined"), c.noArguments()
	case "none", "string", "mapping":
		return s.typeTest(c)
	case "match", "search":
		return s.regexTest(c)
	case "equalto", "eq", "==", "ne", "!=", "in", "contains":
		return s.comparisonTest(c)
	}
	return false, unsupported("the test %q", c.name)
}

func (s *state) typeTest(c call) (bool, error) {
	return agreed(c.subject, func(subject any) (bool, error) {
		_, isString := subject.(string)
		_, isMapping := subject.(Mapping)
		switch _, undefined := subject.(Undefined); {
		case undefined:
			return false, misuse(c.name, subject)
		case c.name == "string" && isString && s.Secret:
			return false, versionsDiffer("whether a vault value is a string")
		}
		return c.name == "none" && subject == nil || c.name == "string" && isString || c.name == "mapping" && isMapping, c.noArguments()
	})
}

func (s *state) comparisonTest(c call) (bool, error) {
	other, err := c.bind(parameter{"", required{}})
	if err != nil {
		return false, err
	}
	switch c.name {
	case "in":
		return s.contains(other[0], c.subject)
	case "contains":
		return s.contains(c.subject, other[0])
	}
	same, err := s.operate("==", c.subject, other[0])
	return same == (c.name != "ne" && c.name != "!="), err
}

func (s *state) method(c call) (any, error) {
	if err := s.spendOnText(c.subject); err != nil {
		return nil, err
	}
	if len(c.keywords) > 0 {
		return nil, unsupported("a method with named arguments")
	}
	switch subject := c.subject.(type) {
	case string:
		return s.textMethod(subject, c)
	case Mapping:
		if c.name == "get" {
			return get(subject, c)
		}
	case []any:
		if c.name == "index" && len(c.arguments) == 1 {
			position, err := s.index(subject, c.arguments[0])
			if position < 0 {
				return nil, cmp.Or(err, errors.New("index() does not find its value in the list"))
			}
			return int64(position), err
		}
	}
	return nil, misuse("."+c.name+"()", c.subject)
}

func get(mapping Mapping, c call) (any, error) {
	values, err := c.bind(parameter{"", required{}}, parameter{"", nil})
	if err != nil {
		return nil, err
	}
	key, ok := values[0].(string)
	if !ok {
		return nil, misuse("get()", values[0])
	}
	if undefined, ok := values[1].(Undefined); ok {
		return nil, undefined.Err()
	}
	if value, found, err := mapping.Get(key); found || err != nil {
		return value, err
	}
	return values[1], nil
}
