package modules

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"github.com/sanmint/sanmint/internal/doctor"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
)

// setArguments turns a task's arguments into options. Ansible coerces nothing for a binary module.
func (t *task) setArguments(arguments map[string]json.RawMessage) error {
	var faults fault.List
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		i := slices.IndexFunc(t.options, func(o *option.Option) bool { return o.Key() == key })
		switch {
		case strings.HasPrefix(key, "_ansible_") || key == contextKey:
		case i < 0:
			faults.Add(t.unknownOption(key))
		case t.options[i] == incoming:
			faults.Add(t.setIncoming(arguments[key]))
		default:
			faults.Add(t.setArgument(t.options[i], arguments[key]))
		}
	}
	for _, o := range t.required {
		if faults.Err() == nil && !t.values.IsSet(o) {
			faults.Add(fault.Usagef("missing required arguments: %s", o.Key()).Hint("see ansible-doc sanmint.pki.%s", t.name))
		}
	}
	return faults.Err()
}

// unknownOption starts as Ansible's own message does, which is what people search for.
func (t *task) unknownOption(key string) error {
	keys := make([]string, len(t.options))
	for i, o := range t.options {
		keys[i] = o.Key()
	}
	slices.Sort(keys)
	return fault.Usagef("Unsupported parameters for (sanmint.pki.%s) module: %s", t.name, key).Hint("its options are %s", strings.Join(keys, ", "))
}

func (t *task) setArgument(o *option.Option, raw json.RawMessage) error {
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return fmt.Errorf("%s: %w", o.Key(), err)
	}
	texts, err := textsOf(o, value)
	if err != nil {
		return fmt.Errorf("%s: %w", o.Key(), err)
	}
	for i, text := range texts {
		if rest, inHome := strings.CutPrefix(text+"/", "~/"); inHome && o.Path {
			home, err := os.UserHomeDir()
			if err != nil {
				return fmt.Errorf("%s: %w", o.Key(), err)
			}
			texts[i] = strings.TrimSuffix(home+"/"+rest, "/")
		}
	}
	return t.values.Set(o, o.Key(), texts...)
}

// textsOf returns a value as it would be typed on the command line.
func textsOf(o *option.Option, value any) ([]string, error) {
	var entries []any
	prefixes := map[int]string{}
	switch value := value.(type) {
	case string:
		return splitText(o, value)
	case []any:
		entries = value
	case map[string]any:
		if o.Kind != option.List {
			return nil, fault.Usagef("a mapping makes no sense here").Hint("give one value")
		}
		for i, key := range slices.Sorted(maps.Keys(value)) {
			entries, prefixes[i] = append(entries, value[key]), key+"="
		}
	default:
		entries = []any{value}
	}
	texts := make([]string, len(entries))
	for i, entry := range entries {
		text, err := scalarText(o, entry)
		if err != nil {
			return nil, err
		}
		texts[i] = prefixes[i] + text
	}
	if o == option.Limit {
		return []string{strings.Join(texts, ",")}, nil
	}
	return texts, nil
}

// splitText reads one string as a list, at commas as Ansible does, unless an entry may hold them.
func splitText(o *option.Option, text string) ([]string, error) {
	switch {
	case o == doctor.EtcdFlags:
		return shlex.Split(text)
	case o.Kind != option.List || o == option.SignerOption:
		return []string{text}, nil
	}
	texts := strings.Split(text, ",")
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	return texts, nil
}

func scalarText(o *option.Option, value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case float64:
		if o == option.Mode || o == option.DirMode { // YAML has turned 0640 into 416
			return "0" + strconv.FormatInt(int64(value), 8), nil
		}
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	}
	return "", fault.Usagef("an entry is itself a list or a mapping").Hint("give plain values; the filter flatten may help")
}
