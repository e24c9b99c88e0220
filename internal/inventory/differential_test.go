package inventory_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

var seed = flag.Uint64("seed", 1, "the seed of the random inventories and templates")

func TestRandomInventoriesEqualAnsible(t *testing.T) {
	t.Parallel()
	count := 1000
	if testing.Short() {
		count = 100
	}
	root := t.TempDir()
	questions, contents := make([]question, count), make([]map[string]string, count)
	for i := range count {
		g := generator{rand.New(rand.NewPCG(*seed, uint64(i)))}
		dir := filepath.Join(root, fmt.Sprint(i))
		questions[i], contents[i] = g.inventory(dir)
		for name, content := range contents[i] {
			testkit.WriteFile(t, dir, name, content)
		}
	}
	askAnsible(t, questions, func(t *testing.T, i int, a answer) {
		t.Helper()
		if err := compare(t, questions[i], a); err != nil {
			for _, name := range slices.Sorted(maps.Keys(contents[i])) {
				t.Logf("%s:\n%s", name, contents[i][name])
			}
			t.Fatalf("inventory %d, %q:\n%v", i, questions[i].ExtraVars, err)
		}
	})
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }
func (g generator) chance(percent int) bool       { return g.IntN(100) < percent }

// some returns up to most of the choices, in random order.
func (g generator) some(most int, choices []string) []string {
	choices = slices.Clone(choices)
	g.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices[:g.IntN(min(most, len(choices))+1)]
}

// plan is what the sources of one inventory draw on. A group's children come later in the list, so there are no cycles.
type plan struct {
	generator
	groups, hosts []string
}

func (g generator) inventory(dir string) (question, map[string]string) {
	p := plan{
		generator: g,
		groups:    append(g.some(5, []string{"alpha", "Beta", "kube-lb", "k8s_cluster", "z9", "eu.west"}), "etcd"),
		hosts: append(g.some(3, []string{
			"db.example.com", "web[08:10:2]", "n[a:b]", "r[1:1]c[9:10]", "h2:2222", "192.0.2.7", "192.0.2.[1:2]:22", "2001:db8::7", "[2001:db8::8]:23", "x_[:1]",
		}), "h1"),
	}
	files := map[string]string{}
	q := question{Variables: []string{"a", "b", "c", "name", "sans", "ansible_port", "inventory_hostname_short"}}
	for i := range 1 + g.IntN(2) {
		var content string
		sub, name := g.pick("one", "one", "two"), fmt.Sprint("hosts", i)
		asDirectory := g.chance(20)
		if asDirectory {
			sub = fmt.Sprint("dir", i)
		}
		switch {
		case g.chance(50):
			if content = p.ini(); !asDirectory {
				name += g.pick("", ".ini", ".txt")
			}
		case g.chance(80):
			name, content = name+g.pick("", ".yml", ".yaml"), p.yaml()
		default:
			name, content = name+".json", p.json()
		}
		files[filepath.Join(sub, name)] = content
		p.varsFiles(files, filepath.Join(sub, "group_vars"), append([]string{"all", "all", "ungrouped"}, p.groups...))
		p.varsFiles(files, filepath.Join(sub, "host_vars"), []string{"h1", "h2", "web08", "na", "db.example.com", "2001:db8::7"})
		if asDirectory {
			name = ""
		}
		q.Sources = append(q.Sources, filepath.Join(dir, sub, name))
	}
	if g.chance(10) {
		q.Sources = append(q.Sources, g.pick("h1,", "extra, h2:2200,", "[2001:db8::9]:22,192.0.2.7"))
	}
	q.ExtraVars = g.some(g.IntN(2), []string{"a=010 b='x y'", `{"a": 5, "c": [1, "z"]}`, "{b: no}", `name="{{ inventory_hostname | upper }}" c=d=e`, "name={{ a | default('e') }}"})
	for range 3 {
		terms := make([]string, 1+g.IntN(3))
		for i := range terms {
			terms[i] = g.pick("", "", "!", "&") + g.pick(g.pick(p.groups...), "all", "*", "h1", "h*", "web?8", "*.com", "~(h|n)[1a]", "n[!a]", "192.0.2.*",
				"nobody", "ungrouped", "etcd[0]", "etcd[-1]", "etcd[1:]", "etcd[0:1]", "etcd[0:0]", "k*")
		}
		q.Limits = append(q.Limits, strings.Join(terms, g.pick(",", ":", ", ")))
	}
	return q, files
}

func (p plan) template(variable string) string {
	if variable == "sans" {
		return p.pick("{{ [name | default('n'), inventory_hostname] }}", "{{ groups['etcd'] }}", "{{ group_names }}",
			"{{ groups.etcd | map('extract', hostvars, 'inventory_hostname_short') | join(',') }}")
	}
	return p.pick("{{ a }}", "x-{{ a | default(inventory_hostname) }}", "{{ inventory_hostname_short }}.{{ b | default('d') | lower }}",
		"{{ hostvars[inventory_hostname].b | default('none') }}", "{{ 'member' if inventory_hostname in groups.etcd else 'client' }}")
}

// variables returns some assignments. a and b are scalars, c is anything, and the others may be templates.
func (p plan) variables(scalar, other func() string, quote func(string) string, format string) []string {
	var lines []string
	for _, name := range p.some(3, []string{"a", "a", "b", "c", "name", "sans"}) {
		value := scalar()
		switch {
		case name == "c" && p.chance(70):
			value = other()
		case (name == "name" || name == "sans") && p.chance(50):
			value = quote(p.template(name))
		case p.chance(50):
			value = fmt.Sprint("v", p.IntN(1000)) // tells the layers apart
		}
		lines = append(lines, fmt.Sprintf(format, name, value))
	}
	return lines
}

func doubleQuoted(text string) string { return `"` + text + `"` }

func (p plan) ini() string {
	scalar := func() string {
		return p.pick("192.0.2.1", "010", "10", "1.50", "1e3", "True", "true", "None", "", `"a b"`, `'"7"'`, `"'x'"`, "0x1f", "1_000", "-5", "a=b", "2001:db8::1", `a\ b`, `"a\b"`, "a,b")
	}
	other := func() string {
		return p.pick(`"['a', 'b']"`, `"[1, [True]]"`, `"{'k': 'v'}"`, "[a,b]", "1,2", `'("x",)'`, "[]")
	}
	hostLines := func() (lines string) {
		for _, host := range p.some(2, p.hosts) {
			lines += p.pick("", "  ") + strings.Join(append([]string{host}, p.variables(scalar, other, doubleQuoted, "%s=%s")...), p.pick(" ", "\t", "   ")) +
				p.pick("", "", " # note", "#note", " ")
			if host[0] == '[' {
				lines += " # Ansible takes a line in brackets for a header"
			}
			lines += "\n"
		}
		return lines
	}
	sections := []string{"[all]\n" + hostLines()}
	for i, group := range append([]string{"all"}, p.groups...) {
		if i > 0 {
			sections = append(sections, "["+group+"]"+p.pick("", " # note")+"\n"+hostLines())
		}
		if p.chance(50) {
			lines := p.variables(scalar, other, func(text string) string { return p.pick(text, doubleQuoted(text)) }, "%s"+p.pick("=", " = ")+"%s")
			sections = append(sections, "["+group+":vars]\n"+strings.Join(append(lines, p.priority("=")...), "\n")+"\n")
		}
		if p.chance(50) {
			sections = append(sections, "["+group+":children]\n"+strings.Join(p.some(2, p.groups[i:]), p.pick("\n", " # note\n"))+"\n")
		}
	}
	p.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	return "h1\n" + hostLines() + strings.Join(sections, p.pick("", "\n", "; note\n"))
}

func (p plan) priority(separator string) []string {
	return p.some(1, []string{"ansible_group_priority" + separator + p.pick("0", "2", "10", "-1", "'5'")})
}

func (p plan) yamlVariables() []string {
	scalar := func() string {
		return p.pick("192.0.2.1", "010", "09", "1.50", "1e3", "1.0e+3", "yes", "Off", "y", "~", "", `"no"`, "'it''s'", "0x1f", "0o7", "1_000", "2001:db8::1",
			"::1", "a b # note", "!!str 5", "!unsafe '{{ x }}'", `"\u0041"`, "+1", ".5")
	}
	other := func() string {
		return p.pick("[a, 1, [no]]", "{k: v, k: w}", "[]", "[fe80::1, '::1']", "{<<: [{k: 1, j: 1}, {k: 2, m: 2}], j: 3}", "!unsafe ['{{ x }}']")
	}
	return p.variables(scalar, other, doubleQuoted, "%s: %s")
}

func indent(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

func (p plan) yaml() string {
	var define func(name string, later []string, depth int) []string
	define = func(name string, later []string, depth int) []string {
		var body []string
		for _, section := range p.some(3, []string{"hosts", "vars", "children"}) {
			var lines []string
			switch section {
			case "hosts":
				for _, host := range p.some(2, p.hosts) {
					lines = append(append(lines, doubleQuoted(host)+":"), indent(p.yamlVariables())...)
				}
			case "vars":
				lines = append(p.yamlVariables(), p.priority(": ")...)
			default:
				for _, child := range p.some(min(2, depth), later) {
					lines = append(lines, define(child, later[slices.Index(later, child)+1:], depth-1)...)
				}
			}
			body = append(append(body, section+":"), indent(lines)...)
		}
		return append([]string{name + ":"}, indent(body)...)
	}
	lines := []string{p.pick("---", "# note"), "ungrouped:", "  hosts:", "    h1: &shared {b: anchored, c: merged}", "    h3: {<<: *shared, c: own}"}
	lines = append(lines, define("all", p.groups, 4)...)
	for i, group := range p.groups {
		lines = append(lines, define(group, p.groups[i+1:], 2)...)
	}
	return strings.Join(lines, "\n") + "\n"
}

func (p plan) json() string {
	groups := map[string]any{}
	for _, group := range p.groups {
		hosts := map[string]any{"h1": nil}
		for _, host := range p.some(2, p.hosts) {
			hosts[host] = map[string]any{"a": json.RawMessage(p.pick("1e3", "1.0", "-0", "true", "null", `"yes"`, `"\ud83d\ude00"`)), "name": p.template("name")}
		}
		groups[group] = map[string]any{"hosts": hosts, "vars": map[string]any{"b": group}}
	}
	content, _ := json.MarshalIndent(groups, "", "\t")
	return string(content)
}

func (p plan) varsFiles(files map[string]string, dir string, names []string) {
	for _, name := range p.some(3, names) {
		for _, suffix := range p.some(2, []string{".yml", ".yml", ".yaml", ".json", "/a.yml", "/b", "/sub/c.yaml", "/.hidden", "/d.txt", "/Z.json"}) {
			files[filepath.Join(dir, name+suffix)] = strings.Join(p.yamlVariables(), "\n") + "\n"
		}
	}
}
