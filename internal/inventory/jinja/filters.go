package jinja

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (s *state) filter(c call) (any, error) {
	c.name = strings.TrimPrefix(c.name, "ansible.builtin.")
	if c.name == "default" || c.name == "d" {
		return orDefault(c)
	}
	for _, value := range append([]any{c.subject}, c.arguments...) {
		if undefined, ok := value.(Undefined); ok {
			return nil, undefined.Err()
		}
	}
	if (c.name == "first" || c.name == "last" || c.name == "length") && s.positions(c.subject) != nil {
		return s.listFilter(c)
	}
	if err := s.spendOn(c.subject); err != nil {
		return nil, err
	}
	switch c.name {
	case "map":
		return s.mapEntries(c)
	case "select", "reject", "selectattr", "rejectattr":
		return s.selectEntries(c)
	case "list":
		entries, err := sequence(c.name, c.subject)
		return entries, cmp.Or(err, c.noArguments())
	}
	// The filters above pass undefined entries on. What the rest do with them depends on Ansible's version.
	if err := s.checkDefined(c.subject); err != nil {
		return nil, err
	}
	switch c.name {
	case "join", "first", "last", "length", "count", "unique", "sort", "flatten":
		return s.listFilter(c)
	case "string", "lower", "upper", "trim", "replace", "format", "regex_replace", "regex_search":
		return s.textFilter(c)
	case "split":
		return s.method(c)
	case "extract":
		return extract(c)
	case "mandatory":
		return c.subject, c.noArguments()
	case "ternary":
		return ternary(c)
	case "int":
		number, err := agreed(c.subject, toInt)
		return number, cmp.Or(err, c.noArguments())
	case "bool":
		value, err := agreed(c.subject, toBool)
		return value, cmp.Or(err, c.noArguments())
	}
	return addressFilter(c)
}

func orDefault(c call) (any, error) {
	values, err := c.bind(parameter{"default_value", ""}, parameter{"boolean", false})
	if err != nil {
		return nil, err
	}
	if _, undefined := c.subject.(Undefined); undefined {
		return values[0], nil
	}
	if ifFalse, err := truth(values[1]); err != nil || !ifFalse {
		return c.subject, err
	}
	if holds, err := truth(c.subject); err != nil || holds {
		return c.subject, err
	}
	return values[0], nil
}

func ternary(c call) (any, error) {
	values, err := c.bind(parameter{"true_val", required{}}, parameter{"false_val", required{}})
	if err != nil {
		return nil, err
	}
	if holds, err := truth(c.subject); err != nil || holds {
		return values[0], err
	}
	return values[1], nil
}

func toInt(value any) (int64, error) {
	switch value := asNumber(value).(type) {
	case int64:
		return value, nil
	case string:
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			return number, nil
		}
		return 0, unsupported("int on text that is not a whole number")
	}
	return 0, misuse("int", value)
}

func toBool(value any) (bool, error) {
	text, err := toText(value)
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0", "":
		return false, err
	}
	return false, unsupported("bool on what is not a boolean")
}

func extract(c call) (any, error) {
	values, err := c.bind(parameter{"container", required{}}, parameter{"morekeys", []any{}})
	if err != nil {
		return nil, err
	}
	more, isList := values[1].([]any)
	if !isList {
		more = values[1:]
	}
	return follow(values[0], append([]any{c.subject}, more...))
}

func follow(value any, keys []any) (_ any, err error) {
	for i := 0; i < len(keys) && err == nil; i++ {
		value, err = entry(value, keys[i], false)
	}
	return value, err
}

// attribute follows a dotted path, as the attribute arguments of filters do.
func attribute(value, path any) (any, error) {
	text, ok := path.(string)
	if !ok {
		return entry(value, path, false)
	}
	keys := List(strings.Split(text, "."))
	for i, key := range keys {
		if number, err := strconv.ParseUint(key.(string), 10, 31); err == nil {
			keys[i] = int64(number)
		}
	}
	return follow(value, keys)
}

func (s *state) mapEntries(c call) (any, error) {
	entries, err := sequence(c.name, c.subject)
	if err != nil {
		return nil, err
	}
	convert := func(entry any) (any, error) { return attribute(entry, c.arguments[0]) }
	if len(c.arguments) != 1 || !slices.Equal(c.keywords, []string{"attribute"}) {
		inner, err := c.inner(0)
		if err != nil {
			return nil, err
		}
		convert = func(entry any) (any, error) {
			inner.subject = entry
			return s.filter(inner)
		}
	}
	results := make([]any, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		results[i], err = convert(entries[i])
	}
	return results, err
}

func (s *state) selectEntries(c call) (any, error) {
	entries, err := sequence(c.name, c.subject)
	if err != nil {
		return nil, err
	}
	testAt := 0
	if strings.HasSuffix(c.name, "attr") {
		testAt = 1
	}
	passes := truth
	if len(c.arguments) != testAt || len(c.keywords) > 0 {
		inner, err := c.inner(testAt)
		if err != nil {
			return nil, err
		}
		passes = func(value any) (bool, error) {
			inner.subject = value
			return s.test(inner)
		}
	}
	return keep(entries, func(value any) (_ bool, err error) {
		if testAt == 1 {
			if value, err = attribute(value, c.arguments[0]); err != nil {
				return false, err
			}
		}
		passed, err := passes(value)
		return passed == strings.HasPrefix(c.name, "select"), err
	})
}

func keep(entries []any, wanted func(any) (bool, error)) ([]any, error) {
	kept := []any{}
	for _, entry := range entries {
		ok, err := wanted(entry)
		if err != nil {
			return nil, err
		}
		if ok {
			kept = append(kept, entry)
		}
	}
	return kept, nil
}

func (s *state) listFilter(c call) (any, error) {
	if text, ok := c.subject.(string); ok && (c.name == "length" || c.name == "count") {
		return int64(len([]rune(text))), c.noArguments()
	}
	entries, err := sequence(c.name, c.subject)
	if err != nil {
		return nil, err
	}
	if c.name == "join" {
		separator, err := c.bindText(parameter{"d", ""})
		if err != nil {
			return nil, err
		}
		return s.join(entries, separator[0])
	}
	if err := c.noArguments(); err != nil {
		return nil, err
	}
	switch c.name {
	case "first":
		return entry(entries, int64(0), false)
	case "last":
		return entry(entries, int64(-1), false)
	case "flatten":
		return flatten([]any{}, entries)
	case "sort", "unique":
		return s.ordered(c.name, entries)
	}
	return int64(len(entries)), nil
}

func (s *state) join(entries []any, separator string) (any, error) {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		var err error
		texts[i], err = toText(entry)
		if err := cmp.Or(err, s.Spend((len(texts[i])+len(separator))/bytesPerStep)); err != nil {
			return nil, err
		}
	}
	return strings.Join(texts, separator), nil
}

func flatten(flat, entries []any) (_ []any, err error) {
	for i := 0; i < len(entries) && err == nil; i++ {
		switch entry := entries[i].(type) {
		case []any:
			flat, err = flatten(flat, entry)
		case Ambiguous:
			err = misuse("flatten", entry)
		default:
			if entry != nil && entry != "None" && entry != "null" {
				flat = append(flat, entry)
			}
		}
	}
	return flat, err
}

// ordered is sort and unique, which both ignore case.
func (s *state) ordered(name string, entries []any) (any, error) {
	keys := map[any]string{}
	for _, entry := range entries {
		text, ok := entry.(string)
		if !ok {
			return nil, misuse(name+" of an entry", entry)
		}
		if err := cmp.Or(checkASCII(name, text), s.spendOn(text)); err != nil {
			return nil, err
		}
		keys[entry] = strings.ToLower(text)
	}
	if name == "sort" {
		return append([]any{}, slices.SortedStableFunc(slices.Values(entries), func(a, b any) int { return cmp.Compare(keys[a], keys[b]) })...), nil
	}
	seen := map[string]bool{}
	return keep(entries, func(entry any) (bool, error) {
		first := !seen[keys[entry]]
		seen[keys[entry]] = true
		return first, nil
	})
}
