package profile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
)

const formatHint = "sanmint profile show etcd prints a working profile; docs/profiles.md lists every key"

// syntaxError gives each of the YAML library's errors its file and line.
func syntaxError(file string, err error) error {
	several, ok := errors.AsType[*yaml.LoadErrors](err)
	if !ok {
		several = &yaml.LoadErrors{}
		if one, ok := errors.AsType[*yaml.LoadError](err); ok {
			several.Errors = append(several.Errors, one)
		}
	}
	var faults fault.List
	for _, one := range several.Errors {
		faults.Add(fault.Errorf("%s:%d: %s", file, max(one.Mark.Line, 1), withoutGoTypes(one.Message)).Hint(formatHint))
	}
	if faults.Err() == nil {
		return fault.Errorf("%s: %w", file, err).Hint(formatHint)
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
func lineIndex(text []byte) map[string]int {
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
	var document yaml.Node
	if yaml.Load(text, &document) == nil && len(document.Content) > 0 {
		visit(document.Content[0], "")
	}
	return lines
}
