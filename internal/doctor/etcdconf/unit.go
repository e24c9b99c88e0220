package etcdconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
)

// The directories of system units, weakest first (systemd.unit(5)).
var unitDirs = []string{
	"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system",
}

// directive is one assignment in a [Service] section.
type directive struct {
	name, value string
	file        string
	line        int
	parts       []word // the physical lines
}

func (d directive) place() string { return fmt.Sprintf("%s:%d", d.file, d.line) }

// parseUnit returns the [Service] section with its line numbers, which go-systemd's parser does not keep.
// Comment lines may interrupt a continued line.
func parseUnit(path, text string) []directive {
	var directives []directive
	var parts []word
	inService := false
	for i, line := range strings.Split(text+"\n", "\n") {
		if isComment(line) {
			continue
		}
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		if parts = append(parts, word{line, path, i + 1}); continued {
			continue
		}
		whole := strings.TrimSpace(strings.Join(texts(parts), " "))
		if strings.HasPrefix(whole, "[") {
			inService = whole == "[Service]"
		} else if name, value, assigns := strings.Cut(whole, "="); assigns && inService {
			directives = append(directives, directive{strings.TrimSpace(name), strings.TrimSpace(value), path, parts[0].line, parts})
		}
		parts = nil
	}
	return directives
}

func texts(words []word) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.text
	}
	return out
}

func (c *Config) applyUnit(path, text string) error {
	directives := parseUnit(path, text)
	for _, dropIn := range c.dropIns(path) {
		text, err := textfile.ReadFile(dropIn, maxFileSize)
		if err != nil {
			return err
		}
		directives = append(directives, parseUnit(dropIn, string(text))...)
	}
	service, specifiers := map[string][]directive{}, c.specifiers(filepath.Base(path))
	for _, d := range directives {
		d.value = specifiers.Replace(d.value)
		if service[d.name] = append(service[d.name], d); d.value == "" { // an empty value resets the list
			delete(service, d.name)
		}
	}
	c.workDir = "/"
	for _, d := range service["WorkingDirectory"] {
		c.workDir = strings.TrimPrefix(d.value, "-")
	}
	c.User = plainUser(service)
	for _, d := range service["Environment"] {
		assignments, err := shlex.Split(d.value)
		if err != nil {
			return fault.Errorf("%s: %w", d.place(), err).Hint("close the quotes")
		}
		for _, assignment := range assignments {
			name, value, _ := strings.Cut(assignment, "=")
			c.environ[name] = Setting{Value: value, File: d.file, Line: d.line}
		}
	}
	for _, d := range service["EnvironmentFile"] { // files win over Environment=, whatever the order
		if err := c.applyEnvironmentFile(d); err != nil {
			return err
		}
	}
	starts := service["ExecStart"]
	if len(starts) == 0 {
		return nil // a drop-in on its own
	}
	return c.applyExecStart(starts[len(starts)-1])
}

// plainUser returns User=, unless something else has a say in what etcd may read.
func plainUser(service map[string][]directive) string {
	last := func(name string) string {
		if given := service[name]; len(given) > 0 {
			return given[len(given)-1].value
		}
		return ""
	}
	if cmp.Or(last("Group"), last("User")) != last("User") || strings.ContainsAny(last("ExecStart")[:min(2, len(last("ExecStart")))], "+!") ||
		last("SupplementaryGroups")+last("AmbientCapabilities")+last("DynamicUser") != "" {
		return ""
	}
	return last("User")
}

// dropIns returns the unit's *.conf files in the order of their names. Of equal names the strongest counts.
func (c *Config) dropIns(path string) []string {
	dirs, installed := []string{filepath.Dir(path)}, false
	var systemDirs []string
	for _, dir := range unitDirs {
		systemDirs = append(systemDirs, under(c.root, dir))
		installed = installed || store.SameFile(dirs[0], under(c.root, dir))
	}
	if installed {
		dirs = systemDirs
	}
	names := []string{filepath.Base(path)}
	if template, _, isInstance := strings.Cut(names[0], "@"); isInstance {
		names = []string{template + "@.service", names[0]}
	}
	byName := map[string]string{}
	for _, dir := range dirs {
		for _, name := range names {
			files, _ := os.ReadDir(filepath.Join(dir, name+".d")) // most do not exist
			for _, file := range files {
				if filepath.Ext(file.Name()) == ".conf" {
					byName[file.Name()] = filepath.Join(dir, name+".d", file.Name())
				}
			}
		}
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		paths = append(paths, byName[name])
	}
	return paths
}

// specifiers fills in systemd's % sequences. The host's name stays %H when a copied tree does not hold it.
func (c *Config) specifiers(unit string) *strings.Replacer {
	name := strings.TrimSuffix(unit, ".service")
	prefix, instance, _ := strings.Cut(name, "@")
	host, _ := os.Hostname()
	if c.Copied {
		text, _ := textfile.ReadFile(c.Path("/etc/hostname"), maxFileSize)
		host = cmp.Or(strings.TrimSpace(string(text)), "%H")
	}
	short, _, _ := strings.Cut(host, ".")
	return strings.NewReplacer(
		"%%", "%", "%n", unit, "%N", name, "%p", prefix, "%i", instance, "%I", instance, "%H", host, "%l", short,
		"%E", "/etc", "%S", "/var/lib", "%t", "/run",
	)
}

func (c *Config) applyEnvironmentFile(d directive) error {
	pattern, optional := strings.CutPrefix(d.value, "-")
	paths, _ := filepath.Glob(c.Path(pattern))
	if len(paths) == 0 {
		paths = []string{c.Path(pattern)}
	}
	for _, path := range paths {
		text, err := textfile.ReadFile(path, maxFileSize)
		if err != nil && (!optional || !errors.Is(err, fs.ErrNotExist)) {
			return fault.Errorf("%s: cannot read the environment file: %w", d.place(), err).Hint(rootHint)
		}
		c.applyEnvFile(path, string(text), false)
	}
	return nil
}

func (c *Config) applyExecStart(d directive) error {
	args, err := shlex.Split(strings.TrimLeft(d.value, "@-:+!"))
	if err != nil {
		return fault.Errorf("%s: %w", d.place(), err).Hint("close the quotes")
	}
	var command []word
	for _, arg := range args {
		command = append(command, c.expandArgument(word{arg, d.file, d.lineOf(arg)})...)
	}
	flags, found := c.etcdArguments(command)
	switch {
	case len(command) > 0 && slices.Contains([]string{"docker", "podman", "nerdctl", "ctr"}, filepath.Base(command[0].text)):
		return fault.Errorf("%s: etcd runs in a container, whose paths are not this machine's", d.place()).
			Hint("use --pid while it runs, or give its flags after -- and its files with --root")
	case !found && len(command) > 0: // a wrapper, which presumably passes its arguments on
		flags = command[1:]
	}
	c.applyFlags(flags)
	return nil
}

// lineOf returns the physical line on which a flag stands.
func (d directive) lineOf(arg string) int {
	name, _, _ := strings.Cut(arg, "=")
	for _, part := range slices.Backward(d.parts) {
		fields := strings.FieldsFunc(part.text, func(r rune) bool { return strings.ContainsRune(" \t=\"'", r) })
		if slices.Contains(fields, name) {
			return part.line
		}
	}
	return d.line
}
