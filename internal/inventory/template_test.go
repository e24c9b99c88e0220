package inventory_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

const templateHost = "web1.example.com"

// templateQuestion defines each template as a variable of testdata/templates.yml's hosts.
func templateQuestion(t *testing.T, templates []string) question {
	t.Helper()
	q := question{Only: templateHost}
	vars := map[string]string{}
	for i, template := range templates {
		name := fmt.Sprint("t", i)
		q.Variables, vars[name] = append(q.Variables, name), template
	}
	content, err := json.MarshalIndent(map[string]any{"all": map[string]any{"vars": vars}}, "", " ")
	testkit.Must(t, err)
	q.Sources = []string{"testdata/templates.yml", testkit.WriteFile(t, t.TempDir(), "templates.json", string(content))}
	return q
}

func TestTemplatesEqualAnsible(t *testing.T) {
	t.Parallel()
	var outcomes, templates []string
	for line := range strings.SplitSeq(testkit.ReadFile(t, "testdata/templates.txt"), "\n") {
		if outcome, template, ok := strings.Cut(line, " "); ok && outcome != "#" {
			outcomes, templates = append(outcomes, outcome), append(templates, strings.ReplaceAll(template, `\n`, "\n"))
		}
	}
	q := templateQuestion(t, templates)
	inv, err := q.load(t)
	testkit.Must(t, err)
	askAnsible(t, []question{q}, func(t *testing.T, _ int, a answer) {
		t.Helper()
		for i, name := range q.Variables {
			refusal, difference := compareValue(inv, a, templateHost, name)
			outcome := "="
			if errors.Is(refusal, inventory.ErrUndefined) {
				outcome = "?"
			} else if refusal != nil {
				outcome = "!"
			}
			if outcome != outcomes[i] || difference != nil {
				t.Errorf("%s %q: got %s %v", outcomes[i], templates[i], outcome, errors.Join(refusal, difference))
			}
		}
	})
}

// TestRandomTemplates combines the language without regard to types. Many results are refusals; none may be another value.
func TestRandomTemplates(t *testing.T) {
	t.Parallel()
	const wanted = 1500
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	candidates := make([]string, 8*wanted)
	for i := range candidates {
		candidates[i] = g.fill(g.pick("{{ E }}", "{{ E }}", "{{ E }}", "a{{ E }}", "{{ E }}{{ E }}\n", "{% if E %} {{- E }}{% endif %}",
			"{% for item in L %}{{ item }}{{ E }}{% endfor %}"), 3)
	}
	all := templateQuestion(t, candidates)
	inv, err := all.load(t)
	testkit.Must(t, err)
	var accepted []string
	for i := 0; i < len(candidates) && len(accepted) < wanted; i++ {
		if _, _, err := inv.Lookup(templateHost, all.Variables[i]); err == nil {
			accepted = append(accepted, candidates[i])
		}
	}
	if len(accepted) < wanted {
		t.Fatalf("only %d of %d templates gave a value", len(accepted), len(candidates))
	}
	q := templateQuestion(t, accepted)
	inv, err = q.load(t)
	testkit.Must(t, err)
	askAnsible(t, []question{q}, func(t *testing.T, _ int, a answer) {
		t.Helper()
		for i, name := range q.Variables {
			if err := errors.Join(compareValue(inv, a, templateHost, name)); err != nil {
				t.Errorf("%q: %v", accepted[i], err)
			}
		}
	})
}

// fill replaces each E in a form with an expression, and each L with one that is likely a list.
func (g generator) fill(form string, depth int) string {
	var out strings.Builder
	for _, c := range form {
		switch leaf := depth == 0 || g.chance(25); {
		case c == 'E' && leaf:
			out.WriteString(g.pick("ip", "ip6", "domain", "cidr", "count", "ratio", "enabled", "nothing", "literal", "fqdn", "names", "lb", "alias",
				"computed", "zero", "said_true", "said_false", "broken", "missing", "inventory_hostname", "lb.port", "lb.none", "hostvars.db1.ip",
				"hostvars.db1.computed", "hostvars.db1.nothing", "0", "2", "-1", "''", "'.'", "'a.B'", "'1'", "' '", "true", "none"))
		case c == 'E':
			out.WriteString(g.fill(g.pick("L", "(E)", "(E)", "E ~ E", "E + E", "E - E", "E * E", "E % E", "(E == E)", "(E != E)", "(E < E)", "(E in L)",
				"(E not in E)", "(E and E)", "(E or E)", "(not E)", "(E if E else E)", "(E is defined)", "(E is none)", "(E is not string)",
				"(E is match('[a-z]+'))", "E | default(E)", "E | default(E, true)", "E | lower", "E | upper", "E | trim", "E | string", "E | int",
				"E | bool", "E | length", "E | mandatory", "E | ternary(E, E)", "E | replace(E, E)", "E | regex_replace('[.e]+', E)",
				`E | regex_replace('^(\w*)', '<\1>')`, "E | regex_search('[0-9]')", "'%s-' | format(E)", "(E)[E]", "(E)[1:]", "lb.get(E, E)",
				"L | first", "L | last", "L | join(E)", "(L)[E]", "L | length", "{'a': E}", "{'a': E}.a", "E | ansible.utils.ipaddr",
				"E | ansible.utils.ipwrap"), depth-1))
		case c == 'L' && leaf:
			out.WriteString(g.pick("names", "groups.web", "groups.empty", "group_names", "[]"))
		case c == 'L':
			out.WriteString(g.fill(g.pick("[E]", "[E, E]", "L + L", "(E).split('.')", "E | split", "L | list", "L | sort", "L | unique", "L | flatten",
				"L | select", "L | select('defined')", "L | reject('eq', E)", "L | map('string')", "L | map('default', E)", "(L)[:1]",
				"L | map('extract', hostvars, 'ip6')", "L | map(attribute='port')", "L | selectattr('port', 'defined')"), depth-1))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}
