package inventory_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

// question and answer are the protocol of testdata/oracle.py.
type question struct {
	Sources   []string `json:"sources"`
	ExtraVars []string `json:"extraVars"`
	Password  string   `json:"password"`
	Only      string   `json:"only"` // the one host whose variables are wanted
	Variables []string `json:"variables"`
	Limits    []string `json:"limits"`
}

type answer struct {
	Error  string
	Hosts  []string
	Groups map[string][]string
	Stable []string // the groups whose order does not change from run to run
	Values map[string]map[string]rendered
	Limits [][]string
}

type rendered struct {
	Value any
	Error string
}

// askAnsible puts the questions to each version of Ansible, in one process a version, and checks their answers.
func askAnsible(t *testing.T, questions []question, check func(t *testing.T, i int, a answer)) {
	t.Helper()
	var input strings.Builder
	for _, q := range questions {
		testkit.Must(t, json.NewEncoder(&input).Encode(q))
	}
	for _, version := range testkit.AnsibleVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			output := testkit.Command{
				Args:  []string{ansiblePython(t, version), "testdata/oracle.py"},
				Env:   append(addressFilterEnv(t), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true"),
				Stdin: input.String(),
			}.Run(t)
			answers := json.NewDecoder(strings.NewReader(output.Stdout))
			for i := range questions {
				var a answer
				testkit.Must(t, answers.Decode(&a))
				check(t, i, a)
			}
		})
	}
}

func ansiblePython(t *testing.T, version string) string {
	t.Helper()
	command := testkit.Ansible(t, version, "ansible-inventory")
	for _, name := range []string{"python3", "python"} {
		if python := filepath.Join(filepath.Dir(command), name); exists(python) {
			return python
		}
	}
	testkit.Unavailable(t, "no Python beside "+command)
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// addressFilterEnv lends the newer Ansible's netaddr and collections, which ansible-core alone lacks, to both versions.
func addressFilterEnv(t *testing.T) []string {
	t.Helper()
	prefix := filepath.Dir(filepath.Dir(testkit.Ansible(t, "2.20", "ansible")))
	found, _ := filepath.Glob(filepath.Join(prefix, "lib/python3*/site-packages/netaddr"))
	if len(found) == 0 {
		testkit.Unavailable(t, "netaddr is not installed under "+prefix)
	}
	dir := t.TempDir()
	testkit.Must(t, os.Symlink(found[0], filepath.Join(dir, "netaddr")))
	return []string{"PYTHONPATH=" + dir, "ANSIBLE_COLLECTIONS_PATH=" + filepath.Dir(found[0])}
}

func (q question) load(t *testing.T) (*inventory.Inventory, error) {
	t.Helper()
	options := inventory.Options{Sources: q.Sources, ExtraVars: q.ExtraVars}
	if q.Password != "" {
		options.VaultPasswordFile = testkit.WriteFile(t, t.TempDir(), "password", q.Password+"\n")
	}
	return inventory.Load(t.Context(), options)
}

// printed is a value as the oracle reports one.
func printed(data any) any {
	switch data := data.(type) {
	case []any:
		list := make([]any, len(data))
		for i, entry := range data {
			list[i] = printed(entry)
		}
		return list
	case map[string]any:
		entries := map[string]any{}
		for key, entry := range data {
			entries[key] = printed(entry)
		}
		return entries
	}
	text, _ := inventory.Value{Data: data}.Text()
	return text
}

// compareValue returns an error if we give a value and Ansible gives none or another. A refusal comes back as such.
func compareValue(inv *inventory.Inventory, a answer, host, variable string) (refusal, difference error) {
	value, _, err := inv.Lookup(host, variable)
	if err != nil {
		return err, nil
	}
	theirs, defined := a.Values[host][variable]
	if !defined {
		theirs.Value = ""
	}
	if ours := printed(value.Data); !reflect.DeepEqual(ours, theirs.Value) {
		return nil, fmt.Errorf("%s: %s is %q (%s), and in Ansible %q %.300s", host, variable, ours, value.Source, theirs.Value, theirs.Error)
	}
	return nil, nil
}

// compare demands the same hosts, groups, limits and values. A refusal passes only where Ansible fails too.
func compare(t *testing.T, q question, a answer) error {
	t.Helper()
	inv, err := q.load(t)
	if err != nil || a.Error != "" {
		return fmt.Errorf("loading gives %w, and in Ansible %q", err, a.Error)
	}
	var differences []error
	same := func(what string, ours, theirs []string) {
		if !slices.Equal(ours, theirs) {
			differences = append(differences, fmt.Errorf("%s: %q, and in Ansible %q", what, ours, theirs))
		}
	}
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	same("hosts", inv.Hosts(), a.Hosts)
	same("groups", sorted(append(inv.Groups(), "all", "ungrouped")), slices.Sorted(maps.Keys(a.Groups)))
	for name, theirs := range a.Groups {
		ours, _ := inv.Group(name)
		if !slices.Contains(a.Stable, name) {
			ours, theirs = sorted(ours), sorted(theirs)
		}
		same("group "+name, ours, theirs)
	}
	for i, limit := range q.Limits {
		ours, _ := inv.Select(limit)
		same("limit "+limit, sorted(ours), a.Limits[i])
	}
	for host, values := range a.Values {
		for _, variable := range q.Variables {
			refusal, difference := compareValue(inv, a, host, variable)
			if values[variable].Error == "" {
				differences = append(differences, refusal)
			}
			differences = append(differences, difference)
		}
	}
	return errors.Join(differences...)
}

// writeTree writes files, given as name, content, name, content, and returns their directory.
func writeTree(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		testkit.WriteFile(t, dir, file[0], file[1])
	}
	return dir
}
