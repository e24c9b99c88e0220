package terraform

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/textfile"
)

// maxQuery is the limit of an inventory, which a query may hold.
const maxQuery = 256 << 20

// readQuery turns the JSON object that Terraform sends into a request.
func readQuery(input io.Reader, getenv func(string) string) (engine.Request, error) {
	request := engine.Request{Options: option.Values{}}
	query, err := decodeQuery(input)
	if err != nil {
		return request, err
	}
	options := engine.DescribeOptions()
	var faults fault.List
	for _, key := range slices.Sorted(maps.Keys(query)) {
		i := slices.IndexFunc(options, func(o *option.Option) bool { return o.Key() == key })
		if i < 0 {
			faults.Add(fault.Usagef("the query has an unknown key %q", key).Hint("the keys are %s", keysOf(options)))
		} else if query[key] != nil {
			faults.Add(setOption(&request, options[i], *query[key]))
		}
	}
	// A stray SANMINT_INVENTORY must not turn a list of names into a cluster.
	faults.Add(request.Options.SetFromEnvironment(slices.DeleteFunc(options, func(o *option.Option) bool { return o == option.Inventories }), getenv))
	return request, faults.Err()
}

// decodeQuery returns nil for a key whose value is null, as an unset Terraform variable is.
func decodeQuery(input io.Reader) (query map[string]*string, err error) {
	data, err := textfile.ReadBytes(input, "the query", maxQuery)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &query); err != nil {
		return nil, fault.Usagef("standard input is not a JSON object of strings: %w", err).
			Hint("run this as the program of an external data source, and wrap lists and objects in jsonencode()")
	}
	return query, nil
}

func setOption(request *engine.Request, o *option.Option, value string) error {
	source, trimmed := "the query's "+o.Key(), strings.TrimSpace(value)
	texts := []string{value}
	var list []string
	switch {
	case o == option.Inventories && strings.HasPrefix(trimmed, "{"):
		request.Stdin, texts = strings.NewReader(value), []string{"-"}
	case o.Kind == option.List && strings.HasPrefix(trimmed, "[") && json.Unmarshal([]byte(value), &list) == nil:
		texts = list
	case o.Kind == option.List && strings.HasPrefix(trimmed, `["`):
		return fault.Usagef("%s is not a JSON list of strings", source).Hint(`write it as jsonencode(["a", "b"])`)
	case trimmed == "" && o.Kind != option.List:
		// As on the command line, an empty value must not widen a limit to every host.
		return fault.Usagef("%s is empty", source).Hint("give it a value, or null")
	}
	if o == option.Inventories && request.Stdin == nil && slices.Contains(texts, "-") {
		return fault.Usagef("%s names standard input, which holds the query", source).Hint("give the inventory itself, with jsonencode()")
	}
	return request.Options.Set(o, source, texts...)
}

func keysOf(options []*option.Option) string {
	keys := make([]string, len(options))
	for i, o := range options {
		keys[i] = o.Key()
	}
	slices.Sort(keys)
	return strings.Join(keys, ", ")
}
