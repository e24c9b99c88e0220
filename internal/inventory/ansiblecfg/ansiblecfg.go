// Package ansiblecfg finds Ansible's settings, in its environment variables and in ansible.cfg.
package ansiblecfg

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

const maxFileSize = 1 << 20

// Config is the ansible.cfg that Ansible would use here. Without one it holds only the environment.
type Config struct {
	path   string
	values map[string]string // by "section.key"
}

// Load reads the first of $ANSIBLE_CONFIG, ./ansible.cfg, ~/.ansible.cfg and /etc/ansible/ansible.cfg.
func Load() (*Config, error) {
	var candidates []string
	if path := expand(os.Getenv("ANSIBLE_CONFIG")); path != "" {
		candidates = append(candidates, filepath.Join(path, "ansible.cfg"), path)
	}
	// Like Ansible, distrust a directory where anyone could have planted a file that names a script to run.
	if info, err := os.Stat("."); err == nil && info.Mode().Perm()&0o002 == 0 {
		candidates = append(candidates, "ansible.cfg")
	}
	for _, path := range append(candidates, expand("~/.ansible.cfg"), "/etc/ansible/ansible.cfg") {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		text, err := textfile.ReadFile(path, maxFileSize)
		if err != nil {
			return nil, err
		}
		return parse(path, string(text))
	}
	return &Config{}, nil
}

// parse follows Python's configparser, with ";" as the only comment that may follow a value.
func parse(path, text string) (*Config, error) {
	config := &Config{path: path, values: map[string]string{}}
	var section, key string
	keyIndent := 0
	for i, raw := range strings.Split(text, "\n") {
		line, _, _ := strings.Cut(strings.ReplaceAll(raw, "\t;", " ;"), " ;")
		line = strings.TrimSpace(line)
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		separator := strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && indent > keyIndent:
			config.values[key] += "\n" + line
		case line[0] == '[' && strings.Contains(line, "]"):
			section, key = line[1:strings.LastIndexByte(line, ']')], ""
		case separator > 0 && section != "":
			key, keyIndent = section+"."+strings.ToLower(strings.TrimSpace(line[:separator])), indent
			config.values[key] = strings.TrimSpace(line[separator+1:])
		default:
			return nil, fault.Errorf("%s:%d: expected [section], or key = value inside one", path, i+1).
				Hint("sanmint reads this file for the settings that change how Ansible reads an inventory")
		}
	}
	return config, nil
}

// Setting is the value of one of Ansible's settings.
type Setting struct {
	Text   string
	Source string // the environment variable or the file; "" when unset
	dir    string // what relative paths start from
}

// Get returns the environment variable if it is set, and else the last of the "section.key" names that the file has.
func (c *Config) Get(variable string, keys ...string) Setting {
	if text := os.Getenv(variable); text != "" {
		return Setting{Text: text, Source: variable}
	}
	var setting Setting
	for _, key := range keys {
		if text, ok := c.values[key]; ok {
			setting = Setting{Text: unquote(text), Source: c.path, dir: filepath.Dir(c.path)}
		}
	}
	return setting
}

// List splits the setting at commas.
func (s Setting) List() []string {
	var items []string
	for item := range strings.SplitSeq(s.Text, ",") {
		if item = unquote(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Resolve turns a path from the setting into one to open.
func (s Setting) Resolve(path string) string {
	if path = expand(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

func unquote(text string) string {
	if len(text) > 1 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

func expand(path string) string {
	path = os.Expand(path, func(name string) string {
		if value, ok := os.LookupEnv(name); ok {
			return value
		}
		return "$" + name
	})
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
