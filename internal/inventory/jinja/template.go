// Package jinja evaluates the part of Ansible's template language that inventories use for names and addresses.
// Anything else, and anything on which ansible-core 2.14 and 2.20 disagree, is an error.
//
// Values are nil, bool, int64, float64, string, []any, Mapping, Undefined and Ambiguous.
//
// Only gonja's lexer is used. Its parser binds tests and "in" differently from Jinja and has no conditional inside
// parentheses, and its evaluator lets default() hide failures.
package jinja

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

const (
	maxSourceSize = 64 << 10
	maxNesting    = 50
	// maxSteps bounds one variable's work: operations, list entries, and text in units of bytesPerStep.
	maxSteps     = 5_000_000
	bytesPerStep = 8
)

// ErrTooMuchWork is an evaluation that went past its limit.
var ErrTooMuchWork = fmt.Errorf("it takes more than the limit of %d steps", maxSteps)

// Env is shared by all the templates that one variable leads to.
type Env struct {
	Secret bool // something from a vault has been read
	// Positions, if set, gives the place of each entry of a list that it knows to be distinct strings, and else nil.
	// It keeps "inventory_hostname in groups.all" from costing a pass over the group for every host.
	Positions func(list []any) map[string]int
	steps     int
	patterns  map[string]pattern // compiled, by source
}

func (e *Env) positions(value any) map[string]int {
	if list, ok := value.([]any); ok && len(list) > 0 && e.Positions != nil {
		return e.Positions(list)
	}
	return nil
}

// Spend counts work against the limit.
func (e *Env) Spend(steps int) error {
	if e.steps += steps; e.steps > maxSteps {
		return ErrTooMuchWork
	}
	return nil
}

// Scope gives a variable's value, or Undefined.
type Scope func(name string) (any, error)

// state is one evaluation.
type state struct {
	*Env
	scope  Scope
	locals map[string]any
	output []any
}

type (
	expression func(*state) (any, error)
	statement  func(*state) error
)

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	body     statement
	newlines int // at the end of the source
}

// IsTemplate reports whether Ansible would render text.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// SoleVariable returns the name in a template of the form "{{ name }}", or "".
func SoleVariable(source string) string {
	inner, opened := strings.CutPrefix(source, "{{")
	inner, closed := strings.CutSuffix(inner, "}}")
	if inner = strings.TrimSpace(inner); opened && closed && isName(inner) {
		return inner
	}
	return ""
}

// Parse parses a template.
func Parse(source string) (*Template, error) {
	switch {
	case len(source) > maxSourceSize:
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxSourceSize)
	case strings.HasPrefix(source, "#jinja2:") || strings.Contains(source, "\r"):
		return nil, unsupported("a #jinja2 header or a carriage return")
	}
	words, err := lex(source)
	if err != nil {
		return nil, err
	}
	body, err := parse(words)
	return &Template{body: body, newlines: trailingNewlines(source)}, err
}

func trailingNewlines(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }

// Evaluate renders the template. The result is Undefined if it prints something undefined, which default() in another
// template may then replace. Other uses of what is undefined are errors, since there Ansible's versions part ways.
func (t *Template) Evaluate(env *Env, scope Scope) (any, error) {
	s := &state{Env: env, scope: scope}
	err := t.body(s)
	if printed, ok := errors.AsType[printedUndefined](err); ok {
		return printed.Undefined, nil
	}
	if err != nil {
		return nil, err
	}
	if len(s.output) == 0 {
		return Ambiguous{Old: t.withNewlines(""), New: nil}, nil
	}
	if len(s.output) == 1 {
		return t.single(s)
	}
	var out strings.Builder
	for _, piece := range s.output {
		text, err := agreed(piece, printed)
		if err == nil {
			err = env.Spend(len(text) / bytesPerStep)
		}
		if err != nil {
			return nil, err
		}
		out.WriteString(text)
	}
	return t.fromText(out.String())
}

type printedUndefined struct{ Undefined }

func (p printedUndefined) Error() string { return p.Err().Error() }

// omitted is "{{ a if b }}" where b is false.
type omitted struct{}

func printed(value any) (string, error) {
	if value == nil || value == any(omitted{}) {
		return "", nil
	}
	return toText(value)
}

// single is the result of a template that printed one value, which keeps its type in 2.20. In 2.14 it is turned
// into text, and only a list, a mapping or a boolean is turned back.
func (t *Template) single(s *state) (any, error) {
	switch value := s.output[0].(type) {
	case string:
		return t.fromText(value)
	case omitted:
		return nil, versionsDiffer("an inline if that is false, has no else and stands alone")
	case int64, float64:
		return Ambiguous{Old: t.withNewlines(tree.Format(value)), New: value}, nil
	case Ambiguous:
		if t.newlines > 0 {
			return nil, misuse("a final line end", value)
		}
		return value, nil
	default:
		return value, s.checkDefined(value)
	}
}

func (t *Template) withNewlines(text string) string {
	return text + strings.Repeat("\n", max(0, t.newlines-trailingNewlines(text)))
}

func (t *Template) fromText(text string) (any, error) {
	if text == "True" || text == "False" {
		return Ambiguous{Old: text == "True", New: t.withNewlines(text)}, nil
	}
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		asPython := strings.NewReplacer("true", "True", "false", "False", "null", "None").Replace(text)
		if _, isLiteral := tree.Literal(asPython, nil, 0); isLiteral || strings.Contains(text, "\n") {
			return nil, errors.New("it gives text that looks like a list or a mapping, which ansible-core 2.14 turns into one and 2.20 does not")
		}
	}
	return t.withNewlines(text), nil
}
