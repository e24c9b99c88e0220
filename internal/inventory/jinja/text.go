package jinja

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// checkASCII guards what Python and Go do differently outside printable ASCII: case, spaces and character classes.
func checkASCII(operation, text string) error {
	if strings.ContainsFunc(text, func(c rune) bool { return c >= unicode.MaxASCII || c < ' ' && c != '\t' && c != '\n' }) {
		return unsupported("%s on text that is not plain ASCII", operation)
	}
	return nil
}

func (s *state) textFilter(c call) (any, error) {
	text, err := toText(c.subject)
	if err != nil {
		return nil, err
	}
	switch c.name {
	case "string":
		if c.subject == nil {
			return nil, misuse(c.name, nil)
		}
		return text, c.noArguments()
	case "format":
		if len(c.keywords) > 0 {
			return nil, unsupported("format with named arguments")
		}
		return format(text, c.arguments)
	case "regex_replace":
		return s.regexReplace(text, c)
	case "regex_search":
		return s.regexSearch(text, c)
	case "trim":
		c.name = "strip"
	}
	return s.textMethod(text, c)
}

func (s *state) textMethod(text string, c call) (any, error) {
	switch c.name {
	case "lower":
		return strings.ToLower(text), cmp.Or(c.noArguments(), checkASCII(c.name, text))
	case "upper":
		return strings.ToUpper(text), cmp.Or(c.noArguments(), checkASCII(c.name, text))
	case "strip":
		return strings.TrimSpace(text), cmp.Or(c.noArguments(), checkASCII(c.name, text))
	case "split":
		return s.split(text, c)
	case "join":
		if len(c.arguments) == 1 {
			return s.joinStrings(c.arguments[0], text)
		}
	case "replace":
		texts, err := c.bindText(parameter{"old", required{}}, parameter{"new", required{}})
		if err == nil {
			err = s.Spend(strings.Count(text, texts[0]) * len(texts[1]) / bytesPerStep)
		}
		if err != nil {
			return nil, err
		}
		return strings.ReplaceAll(text, texts[0], texts[1]), nil
	case "startswith", "endswith":
		texts, err := c.bindText(parameter{"", required{}})
		if err != nil {
			return nil, err
		}
		return c.name == "startswith" && strings.HasPrefix(text, texts[0]) || c.name == "endswith" && strings.HasSuffix(text, texts[0]), nil
	}
	return nil, unsupported("this use of .%s()", c.name)
}

func (s *state) joinStrings(value any, separator string) (any, error) {
	entries, err := sequence("join()", value)
	for _, entry := range entries {
		if _, ok := entry.(string); !ok {
			return nil, misuse("join()", entry)
		}
	}
	if err := cmp.Or(err, s.spendOn(entries)); err != nil {
		return nil, err
	}
	return s.join(entries, separator)
}

func (s *state) split(text string, c call) (any, error) {
	if len(c.arguments) == 0 {
		return List(strings.Fields(text)), checkASCII(c.name, text)
	}
	values, err := c.bind(parameter{"", required{}}, parameter{"", int64(-1)})
	if err != nil {
		return nil, err
	}
	separator, _ := values[0].(string)
	cuts, ok := values[1].(int64)
	if separator == "" || !ok {
		return nil, unsupported("split with these arguments")
	}
	if most := int64(strings.Count(text, separator)); cuts < 0 || cuts > most {
		cuts = most
	}
	if err := s.Spend(int(cuts)); err != nil {
		return nil, err
	}
	return List(strings.SplitN(text, separator, int(cuts)+1)), nil
}

// format is Python's % with %s, %d, %x and their zero-padded forms, such as %02d.
func format(pattern string, values []any) (any, error) {
	refusal := unsupported("this format string, or these values in it")
	var out strings.Builder
	for _, value := range values {
		before, after, found := strings.Cut(pattern, "%")
		verb := strings.IndexAny(after, "sdx")
		if !found || verb < 0 {
			return nil, refusal
		}
		text, err := toText(value)
		if err != nil {
			return nil, err
		}
		number, isNumber := value.(int64)
		padded := verb == 2 && after[0] == '0' && after[1] >= '1' && after[1] <= '9'
		switch {
		case verb == 0 && after[0] == 's':
		case isNumber && after[verb] != 's' && (verb == 0 || padded):
			text = fmt.Sprintf("%"+after[:verb+1], number)
		default:
			return nil, refusal
		}
		out.WriteString(before + text)
		pattern = after[verb+1:]
	}
	if strings.Contains(pattern, "%") {
		return nil, refusal
	}
	return out.String() + pattern, nil
}
