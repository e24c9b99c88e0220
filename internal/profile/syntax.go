package profile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile/yamlerror"
)

const formatHint = "sanmint profile show etcd prints a working profile; docs/profiles.md lists every key"

// maxNodes is fifty times what the largest built-in profile has, with its aliases written out.
const maxNodes = 50_000

// decode fills in a profile, and returns its YAML.
func decode(text []byte, file string, profile *Profile) (*yaml.Node, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fault.Errorf("%s is empty", file).Hint(formatHint)
	}
	var document yaml.Node
	if err := yaml.Load(text, &document); err != nil {
		return nil, syntaxError(file, err, cmp.Or(yamlerror.Explain(err, text).Hint, formatHint))
	}
	if nodesLeft(&document, maxNodes) < 0 {
		return nil, fault.Errorf("%s has more than %d keys and values, with its aliases written out", file, maxNodes).
			Hint("long lists of names belong in inventory variables")
	}
	if err := document.Load(profile, yaml.WithKnownFields()); err != nil {
		return nil, syntaxError(file, err, formatHint)
	}
	return document.Content[0], nil
}

// nodesLeft takes the nodes under one from a budget, and stops once that is negative.
func nodesLeft(node *yaml.Node, budget int) int {
	budget--
	for _, child := range cmp.Or(node.Alias, node).Content {
		if budget >= 0 {
			budget = nodesLeft(child, budget)
		}
	}
	return budget
}

// syntaxError gives each of the YAML library's errors its file and line.
func syntaxError(file string, err error, hint string) error {
	several, ok := errors.AsType[*yaml.LoadErrors](err)
	if !ok {
		several = &yaml.LoadErrors{}
		if one, ok := errors.AsType[*yaml.LoadError](err); ok {
			several.Errors = append(several.Errors, one)
		}
	}
	var faults fault.List
	for _, one := range several.Errors {
		faults.Add(fault.Errorf("%s:%d: %s", file, max(one.Mark.Line, 1), withoutGoTypes(one.Message)).Hint("%s", hint))
	}
	if faults.Err() == nil {
		return fault.Errorf("%s: %w", file, err).Hint("%s", hint)
	}
	return faults.Err()
}

// withoutGoTypes rewords the two messages in which the YAML library names our types.
func withoutGoTypes(message string) string {
	if before, _, isUnknown := strings.Cut(message, " not found in type "); isUnknown {
		return fmt.Sprintf("unknown key %q", strings.TrimPrefix(before, "field "))
	}
	i := strings.LastIndex(message, " into ")
	if !strings.HasPrefix(message, "cannot construct ") || i < 0 {
		return message
	}
	switch goType := message[i+len(" into "):]; {
	case goType == "int":
		return "a whole number belongs here"
	case goType == "bool":
		return "true or false belongs here"
	case goType == "string" || !strings.Contains(goType, "profile.") && !strings.HasPrefix(goType, "["):
		return "one text belongs here"
	case strings.HasPrefix(goType, "[]") || goType == "profile.conditions":
		return "a list belongs here"
	}
	return "keys with their values belong here"
}

// lineIndex returns the line of every entry by its path, such as values/port or certificates/2/sans/0.
func lineIndex(root *yaml.Node) map[string]int {
	lines := map[string]int{}
	var visit func(node *yaml.Node, path string)
	visit = func(node *yaml.Node, path string) {
		for i, child := range node.Content {
			step, line := strconv.Itoa(i), child.Line
			if node.Kind == yaml.MappingNode {
				if i%2 == 0 {
					continue
				}
				step, line = node.Content[i-1].Value, node.Content[i-1].Line
			}
			lines[path+step] = line
			if strings.Count(path, "/") < 3 {
				visit(child, path+step+"/")
			}
		}
	}
	visit(root, "")
	return lines
}
