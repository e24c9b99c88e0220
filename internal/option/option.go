// Package option defines each setting once, for every front: a flag on the command line, an option
// of a module, SANMINT_<NAME> in the environment and sanmint_<name> in the inventory.
package option

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
)

// Kind is the type of an option's value.
type Kind int

// The kinds. A List may be given several times.
const (
	Text Kind = iota
	Number
	Switch
	List
)

// Reach says where, besides a flag or a module option, a value may come from.
type Reach int

// Each reach includes those before it.
const (
	FlagOnly    Reach = iota // one-off actions, which must never linger in an environment
	Environment              // SANMINT_<NAME>
	Inventory                // sanmint_<name>
)

// Option is one setting.
type Option struct {
	Name     string // the flag, such as key-type
	Alias    string // one letter
	Kind     Kind
	Reach    Reach
	Help     string // a word in backquotes names the value
	Default  string
	Choices  []string
	Min, Max int  // for a Number
	AddsUp   bool // for a List: the values of every source count, not only the strongest's
	Path     bool // the value names a file or directory
	Secret   bool // the value never appears in output
	Terminal bool // makes sense on the command line only, so modules leave it out
}

// Key returns the option's name in a module or a Terraform query.
func (o *Option) Key() string { return strings.ReplaceAll(o.Name, "-", "_") }

// Flag returns the option as it is typed.
func (o *Option) Flag() string { return "--" + o.Name }

// EnvVar returns the option's environment variable.
func (o *Option) EnvVar() string { return strings.ToUpper(o.Variable()) }

// Variable returns the option's inventory variable.
func (o *Option) Variable() string { return "sanmint_" + o.Key() }

// canonical checks one value and returns it in the form that Values keeps.
func (o *Option) canonical(text string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case o.Kind == Switch && slices.Contains([]string{"true", "yes", "on", "y", "t", "1"}, word):
		return "true", nil
	case o.Kind == Switch && slices.Contains([]string{"false", "no", "off", "n", "f", "0"}, word):
		return "false", nil
	case o.Kind == Switch:
		return "", fault.Usagef("%q is not true or false", text).Hint("give true or false")
	case o.Kind == Number:
		if number, err := strconv.Atoi(word); err != nil || number < o.Min || number > o.Max {
			return "", fault.Usagef("%q is out of range", text).Hint("give a whole number from %d to %d", o.Min, o.Max)
		}
		return word, nil
	case o.Choices == nil:
		return text, nil
	case word == "false" && slices.Contains(o.Choices, "off"): // YAML 1.1 reads an unquoted off as a boolean
		return "off", nil
	case !slices.Contains(o.Choices, word):
		return "", fault.Usagef("%q is not a choice", text).Hint("give one of %s", strings.Join(o.Choices, ", "))
	}
	return word, nil
}

type setting struct {
	texts  []string
	source string
}

// Values holds the options of one run.
type Values map[*Option]setting

// Set gives an option its value, unless it has one: callers go from the strongest source to the weakest.
// Empty texts count as unset. The source names the flag or variable, for messages.
func (v Values) Set(o *Option, source string, texts ...string) error {
	if v.IsSet(o) && !o.AddsUp {
		return nil
	}
	kept := slices.Clone(v.List(o))
	for _, text := range texts {
		if text == "" {
			continue
		}
		text, err := o.canonical(text)
		if err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		kept = append(kept, text)
	}
	if len(kept) > 1 && o.Kind != List {
		return fault.Usagef("%s takes one value, not %d", source, len(kept))
	}
	if len(kept) > len(v.List(o)) {
		v[o] = setting{kept, source}
	}
	return nil
}

// SetFromEnvironment fills in the options that are unset and may come from the environment.
// The entries of a List are separated by line ends.
func (v Values) SetFromEnvironment(options []*Option, getenv func(string) string) error {
	for _, o := range options {
		if o.Reach == FlagOnly {
			continue
		}
		texts := []string{getenv(o.EnvVar())}
		if o.Kind == List {
			texts = strings.Split(texts[0], "\n")
		}
		if err := v.Set(o, o.EnvVar(), texts...); err != nil {
			return err
		}
	}
	return nil
}

// IsSet reports whether the user gave the option.
func (v Values) IsSet(o *Option) bool {
	_, set := v[o]
	return set
}

// Source names the flag or variable that gave the option.
func (v Values) Source(o *Option) string { return v[o].source }

// Text returns the value, or the default.
func (v Values) Text(o *Option) string {
	if !v.IsSet(o) {
		return o.Default
	}
	return v[o].texts[0]
}

// List returns every value.
func (v Values) List(o *Option) []string { return v[o].texts }

// Number returns the value or the default, and 0 when there is neither.
func (v Values) Number(o *Option) int {
	number, _ := strconv.Atoi(v.Text(o))
	return number
}

// On reports whether a Switch is on.
func (v Values) On(o *Option) bool { return v.Text(o) == "true" }
