package profile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/testkit"
)

type flags = map[*option.Option]string

// tryBuild applies a built-in profile, or the text of one, to an inventory that messages call "standard input".
func tryBuild(t *testing.T, nameOrText, hosts string, given ...flags) (*spec.Blueprint, error) {
	t.Helper()
	chosen, err := profile.Parse([]byte(nameOrText), "p.yml")
	if slices.Contains(profile.BuiltIn(), nameOrText) {
		chosen, err = profile.Load(nameOrText)
	}
	testkit.Must(t, err)
	return apply(t, chosen, hosts, given...)
}

func apply(t *testing.T, chosen *profile.Profile, hosts string, given ...flags) (*spec.Blueprint, error) {
	t.Helper()
	inv, err := inventory.Load(t.Context(), inventory.Options{Sources: []string{"-"}, Stdin: strings.NewReader(hosts)})
	testkit.Must(t, err)
	options := option.Values{}
	for _, values := range given {
		for o, value := range values {
			testkit.Must(t, options.Set(o, o.Flag(), value))
		}
	}
	selected := func(host string) bool { return !options.IsSet(option.Limit) || options.Text(option.Limit) == host }
	return chosen.Build(profile.Input{Inventory: inv, Options: options, Selected: selected})
}

func build(t *testing.T, nameOrText, hosts string, given ...flags) *spec.Blueprint {
	t.Helper()
	blueprint, err := tryBuild(t, nameOrText, hosts, given...)
	testkit.Must(t, err)
	return blueprint
}

func refusal(t *testing.T, nameOrText, hosts string, given ...flags) string {
	t.Helper()
	_, err := tryBuild(t, nameOrText, hosts, given...)
	if err == nil {
		t.Fatalf("accepted:\n%s", hosts)
	}
	return err.Error()
}

func leaf(t *testing.T, blueprint *spec.Blueprint, name string) *spec.Leaf {
	t.Helper()
	i := slices.IndexFunc(blueprint.Leaves, func(leaf *spec.Leaf) bool { return leaf.Name() == name })
	if i < 0 {
		t.Fatalf("no %s among %s", name, leafNames(blueprint))
	}
	return blueprint.Leaves[i]
}

func leafNames(blueprint *spec.Blueprint) []string {
	var names []string
	for _, leaf := range blueprint.Leaves {
		names = append(names, leaf.Name())
	}
	return names
}

func sansOf(leaf *spec.Leaf) []string {
	var names []string
	for _, name := range leaf.SANs() {
		names = append(names, name.String())
	}
	return names
}

// sameWords compares a list with space-separated words, in any order.
func sameWords(t *testing.T, got []string, want string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want)); !slices.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
