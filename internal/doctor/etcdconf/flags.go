package etcdconf

import (
	"maps"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

// isSwitch lists the flags without a value that bear on TLS.
func isSwitch(name string) bool {
	return slices.Contains([]string{
		"client-cert-auth", "auto-tls", "peer-client-cert-auth", "peer-auto-tls", "enable-grpc-gateway",
		"peer-skip-client-san-verification", "experimental-peer-skip-client-san-verification",
	}, name)
}

func variableOf(flag string) string {
	return "ETCD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// word is an argument and the place where it was written.
type word struct {
	text string
	file string
	line int
}

// FromFlags reads etcd's command line, with or without the program's name.
func FromFlags(args []string, root string) (*Config, error) {
	c := newConfig("the flags", root)
	words := make([]word, len(args))
	for i, arg := range args {
		words[i] = word{text: arg, file: c.Source}
	}
	if len(words) > 0 && !strings.HasPrefix(args[0], "-") {
		words = words[1:]
	}
	c.applyFlags(words)
	if len(c.settings) == 0 {
		return nil, fault.Usagef("%q holds none of etcd's flags", sans.Redact(strings.Join(args, " "))).
			Hint("name a file with --config FILE, or give flags such as --cert-file=server.pem after --")
	}
	return c.finish()
}

// applyFlags reads arguments as Go's flag package does. Of flags that are not ours to know, one is
// taken to have a value when the next argument does not look like a flag.
func (c *Config) applyFlags(words []word) {
	for i := 0; i < len(words); i++ {
		w := words[i]
		if !strings.HasPrefix(w.text, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(w.text, "-"), "=")
		setting := Setting{Name: name, Value: value, File: w.file, Line: w.line}
		followed := i+1 < len(words) && !strings.HasPrefix(words[i+1].text, "-")
		switch {
		case hasValue:
		case followed:
			i++
			setting.Value = words[i].text
		default:
			setting.Value = "true"
		}
		if followed && !hasValue && isSwitch(name) {
			c.Problems = append(c.Problems, Problem{
				Setting: setting, Fatal: true, Reason: "has a space before its value, and etcd takes none there",
				Symptom: "is not a valid flag", Advice: "and write it as " + setting.String(),
			})
		}
		c.settings[name] = setting
		c.home = Setting{File: w.file}
	}
}

// variables returns the settings that the environment holds, by the name of their flag.
func (c *Config) variables() []Setting {
	var settings []Setting
	for _, variable := range slices.Sorted(maps.Keys(c.environ)) {
		if name, ours := strings.CutPrefix(variable, "ETCD_"); ours && name == strings.ToUpper(name) {
			setting := c.environ[variable]
			setting.Name, setting.Style = strings.ToLower(strings.ReplaceAll(name, "_", "-")), Variable
			settings = append(settings, setting)
		}
	}
	return settings
}

func (c *Config) applyEnvironment() {
	onlyVariables := len(c.settings) == 0
	for _, setting := range c.variables() {
		if flag, set := c.settings[setting.Name]; set {
			c.Problems = append(c.Problems, Problem{
				Setting: setting, Fatal: true, Reason: "is also given as " + flag.Label() + " in " + flag.Place(),
				Symptom: "conflicting environment variable",
			})
			continue
		}
		if setting.Value == "" {
			continue
		}
		c.settings[setting.Name] = setting
		if onlyVariables && (c.home.Style != Variable || setting.Name == "listen-client-urls") {
			c.home = Setting{File: setting.File, Style: Variable}
		}
	}
}
