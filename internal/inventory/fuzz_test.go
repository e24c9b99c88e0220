package inventory_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

func loadText(t *testing.T, text string, extraVars ...string) (*inventory.Inventory, error) {
	t.Helper()
	return inventory.Load(t.Context(), inventory.Options{Sources: []string{"-"}, Stdin: strings.NewReader(text), ExtraVars: extraVars})
}

// FuzzInventory covers INI, YAML and JSON, since standard input takes them all.
func FuzzInventory(f *testing.F) {
	f.Add("a[1:3]:22 ip='[1, {\"a\": -0x1}]' # note\n[g]\n[::1]:2 ip=\"a\\\"\"\n[g:vars]\nip={{ a }}\n[p:children]\ng\n")
	f.Add("all:\n  hosts:\n    a: &a {ip: 1:2}\n    b: {<<: *a, v: !unsafe x}\n  children: {g: {vars: {ip: !vault x}}}\n")
	f.Add(`{"g": {"hosts": ["a"], "children": ["h"]}, "_meta": {"hostvars": {"a": {"ip": {"__ansible_unsafe": "x"}}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "plugin") {
			t.Skip("that would run Ansible")
		}
		inv, err := loadText(t, text)
		if err != nil {
			testkit.Contains(t, err.Error(), "standard input")
			return
		}
		hosts := inv.Hosts()
		if all, _ := inv.Group("all"); !slices.Equal(slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(hosts))) {
			t.Errorf("all is %q, and the hosts are %q", all, hosts)
		}
		for _, host := range hosts[:min(len(hosts), 10)] {
			if err := lookupError(inv, host, "ip"); err != nil {
				testkit.Contains(t, err.Error(), "standard input:", "ip")
			}
		}
	})
}

func FuzzPattern(f *testing.F) {
	for _, pattern := range []string{"web[0:1]:!a", "~a.*,&web", "[!a]?*", "web[-1]", "2001:db8::1"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if strings.Contains(pattern, "@") {
			t.Skip("that would read a file")
		}
		inv, err := loadText(t, "[web]\na\nb\n[db]\nc\n[empty]\n")
		testkit.Must(t, err)
		hosts, err := inv.Select(pattern)
		if (err == nil) != (len(hosts) > 0) || !slices.IsSorted(hosts) || len(hosts) != len(slices.Compact(slices.Clone(hosts))) {
			t.Errorf("got %q, %v", hosts, err)
		}
	})
}

func FuzzTemplate(f *testing.F) {
	for line := range strings.Lines(testkit.ReadFile(f, "testdata/templates.txt")) {
		if strings.HasPrefix(line, "= ") {
			f.Add(strings.TrimSpace(line[2:]))
		}
	}
	base := testkit.ReadFile(f, "testdata/templates.yml")
	f.Fuzz(func(t *testing.T, template string) {
		vars, err := json.Marshal(map[string]string{"fuzzed": template})
		testkit.Must(t, err)
		inv, err := loadText(t, base, string(vars))
		testkit.Must(t, err)
		value, _, err := inv.Lookup(templateHost, "fuzzed")
		if err != nil {
			testkit.Contains(t, err.Error(), templateHost+": fuzzed")
		}
		switch value.Data.(type) {
		case nil, string, bool, int64, float64, []any, map[string]any:
		default:
			t.Errorf("the value is a %T", value.Data)
		}
	})
}
