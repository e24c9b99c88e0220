package etcdconf

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

// A unit or manifest is a few kilobytes.
const maxFileSize = 1 << 20

const (
	kindsHint = "--config takes etcd's systemd unit, environment file, YAML configuration or static-pod manifest"
	rootHint  = "run this as root on the member, or name the directory that holds its copied files with --root"
)

// FromFile reads a systemd unit, an environment file, etcd's YAML file or a static pod's manifest; the
// content says which. A root other than "" prefixes the paths in it, and path itself if it exists there.
func FromFile(path, root string) (*Config, error) {
	_, notHere := os.Stat(path)
	if _, err := os.Stat(under(root, path)); err == nil && (filepath.IsAbs(path) || notHere != nil) {
		path = under(root, path)
	}
	data, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, fault.Errorf("cannot read the configuration: %w", err)
	}
	c, text := newConfig(path, root), string(data)
	switch {
	case hasLine(text, "[Service]"):
		err = c.applyUnit(path, text)
	case isEnvFile(text):
		c.applyEnvFile(path, text, true)
		c.applyOptionVariables()
	default:
		err = c.applyYAML(path, data)
	}
	if err != nil {
		return nil, err
	}
	if _, err := c.finish(); err != nil {
		return nil, err
	}
	if len(c.Problems) == 0 && !c.holdsEtcdSettings() {
		return nil, notAConfiguration(path)
	}
	return c, nil
}

func (c *Config) applyYAML(path string, text []byte) error {
	top, err := parseYAML(path, text)
	if err != nil {
		return err
	}
	if !field(top, "spec", "containers").IsZero() {
		return c.applyPod(path, top)
	}
	c.applyFile(path, top)
	return nil
}

// applyOptionVariables reads the flags that distributions' units take from a variable.
func (c *Config) applyOptionVariables() {
	for _, name := range []string{"DAEMON_ARGS", "ETCD_OPTS", "ETCD_OPTIONS"} {
		c.applyFlags(c.expandArgument(word{text: "$" + name}))
	}
}

func (c *Config) holdsEtcdSettings() bool {
	return slices.ContainsFunc(slices.Concat(urlFlags, []string{"data-dir", "cert-file", "peer-cert-file", "discovery-srv"}),
		func(name string) bool { return c.Text(name) != "" })
}

func notAConfiguration(path string) error {
	return fault.Errorf("%s gives etcd no URL, certificate or data directory", path).Hint(kindsHint)
}

func hasLine(text, wanted string) bool {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == wanted {
			return true
		}
	}
	return false
}

// isEnvFile reports whether the first line that says anything is an assignment rather than YAML.
func isEnvFile(text string) bool {
	for line := range strings.Lines(text) {
		if i := strings.IndexAny(line, "=:"); i >= 0 && !isComment(line) {
			return line[i] == '='
		}
	}
	return false
}
