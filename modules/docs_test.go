package modules

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/version"
)

var update = flag.Bool("update", false, "rewrite the options in plugins/modules/*.yml")

const marker = "  # go test ./modules -update writes the rest.\n"

func TestPagesListTheRealOptions(t *testing.T) {
	for _, m := range all() {
		path := filepath.Join(testkit.Root(), "plugins", "modules", m.name+".yml")
		page := testkit.ReadFile(t, path)
		prose, _, found := strings.Cut(page, marker)
		if !found {
			t.Fatalf("%s lacks the line %q", path, marker)
		}
		if want := prose + marker + describeOptions(m); *update {
			testkit.Must(t, os.WriteFile(path, []byte(want), 0o644))
		} else if page != want {
			t.Errorf("%s is out of date: run go test ./modules -update", path)
		}
	}
}

func TestCollectionRoutesEveryModule(t *testing.T) {
	runtime := testkit.ReadFile(t, testkit.Root(), "meta", "runtime.yml")
	for _, m := range all() {
		testkit.Contains(t, runtime, "    - "+m.name+"\n", "    "+m.name+": {action_plugin: sanmint.pki.module}\n")
		testkit.Contains(t, testkit.ReadFile(t, testkit.Root(), "plugins", "modules", m.name+".sh"), runCommand+" "+m.name+" ")
	}
	if files, _ := filepath.Glob(filepath.Join(testkit.Root(), "plugins", "modules", "*")); len(files) != 2*len(all()) {
		t.Errorf("%d modules have these files: %q", len(all()), files)
	}
	testkit.Contains(t, testkit.ReadFile(t, testkit.Root(), "galaxy.yml"), "\nversion: "+version.Number+"\n")
}

func describeOptions(m *module) string {
	var text strings.Builder
	text.WriteString("  options:\n")
	for _, o := range m.options {
		fmt.Fprintf(&text, "    %s:\n      description:\n", o.Key())
		for _, sentence := range describe(m, o) {
			fmt.Fprintf(&text, "        - %s\n", strconv.Quote(sentence))
		}
		fmt.Fprintf(&text, "      type: %s\n", typeOf(o))
		if o.Choices != nil {
			fmt.Fprintf(&text, "      choices: [\"%s\"]\n", strings.Join(o.Choices, `", "`))
		}
		if o.Default != "" && (o.Kind == option.Switch || o.Kind == option.Number) {
			fmt.Fprintf(&text, "      default: %s\n", o.Default)
		} else if o.Default != "" {
			fmt.Fprintf(&text, "      default: %q\n", o.Default)
		}
		if slices.Contains(m.required, o) {
			text.WriteString("      required: true\n")
		}
	}
	return text.String()
}

func describe(m *module, o *option.Option) []string {
	help := strings.ReplaceAll(o.Help, "`", "")
	for _, other := range m.options {
		help = strings.ReplaceAll(help, other.Flag()+":", "I("+other.Key()+"):")
	}
	sentences := []string{strings.ToUpper(help[:1]) + help[1:] + "."}
	switch {
	case o == option.Limit:
		sentences = append(sentences, "Unset, the play's C(--limit).")
	case o.Reach == option.Inventory && m.needs != needsNothing && slices.Contains((&task{module: m}).inherited(), o):
		sentences = append(sentences, "Unset, the hosts' variable C("+o.Variable()+").")
	}
	return sentences
}

func typeOf(o *option.Option) string {
	switch {
	case o == incoming || o == option.Mode || o == option.DirMode:
		return "raw"
	case o.Kind == option.List:
		return "list\n      elements: str"
	case o.Path:
		return "path"
	}
	return map[option.Kind]string{option.Text: "str", option.Number: "int", option.Switch: "bool"}[o.Kind]
}
