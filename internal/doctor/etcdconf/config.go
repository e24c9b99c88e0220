// Package etcdconf reads an etcd member's configuration in the forms that operators have it, and
// combines flags, environment and configuration file as etcd does.
package etcdconf

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Style is how a setting is spelled.
type Style int

// The styles.
const (
	Flag     Style = iota // --cert-file=x
	Variable              // ETCD_CERT_FILE=x
	Key                   // cert-file: x, in etcd's YAML

	topLevelKey // a Key outside the section that it belongs in
)

// Setting is the value of one flag, and where it was given.
type Setting struct {
	Name  string // the flag, without dashes
	Value string
	File  string // or a phrase, such as "the flags"
	Line  int    // 0 when File has no lines
	Style Style
}

// Place returns the file and line.
func (s Setting) Place() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Label returns the name as it is spelled in that place.
func (s Setting) Label() string {
	switch s.Style {
	case Variable:
		return variableOf(s.Name)
	case Key:
		return keyOf(s.Name)
	case topLevelKey:
		return s.Name
	default:
		return "--" + s.Name
	}
}

// String returns the name and value as they are spelled in that place.
func (s Setting) String() string {
	if s.Style >= Key {
		return s.Label() + ": " + s.Value
	}
	return s.Label() + "=" + s.Value
}

// Problem is a setting that etcd refuses or passes over.
type Problem struct {
	Setting Setting
	Fatal   bool   // etcd exits
	Reason  string // completes a sentence that starts with the setting
	Symptom string
	Advice  string // what to do besides removing it
}

// Config is what one etcd process runs with.
type Config struct {
	Source   string  // the file or process, for messages
	Version  Version // zero when nothing tells
	Copied   bool    // the files were copied from another machine
	User     string  // that a unit runs etcd as, with no further group or privilege
	Started  time.Time
	Problems []Problem

	home     Setting // where, and in which style, a new setting belongs
	settings map[string]Setting
	environ  map[string]Setting // every variable, by its own name
	root     string
	workDir  string
	mounts   []mount
}

// mount is a directory or file of the host, as a container sees it.
type mount struct{ inside, host string }

func newConfig(source, root string) *Config {
	return &Config{
		Source: source, Copied: root != "", root: root,
		home: Setting{File: source}, settings: map[string]Setting{}, environ: map[string]Setting{},
	}
}

// Setting returns a flag's setting. For one that is not set, it has an empty value and the place where
// the flag would go.
func (c *Config) Setting(name string) Setting {
	if setting, set := c.settings[name]; set {
		return setting
	}
	return Setting{Name: name, File: c.home.File, Style: c.home.Style}
}

// Text returns a flag's value, or "".
func (c *Config) Text(name string) string { return c.settings[name].Value }

// On reports whether a switch was turned on.
func (c *Config) On(name string) bool {
	on, _ := strconv.ParseBool(c.Text(name))
	return on
}

// List returns the comma-separated parts of a flag's value.
func (c *Config) List(name string) []string {
	var parts []string
	for part := range strings.SplitSeq(c.Text(name), ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Name returns the member's name.
func (c *Config) Name() string { return cmp.Or(c.Text("name"), "default") }

// Getenv returns a variable of etcd's environment.
func (c *Config) Getenv(name string) string { return c.environ[name].Value }

// Gateway reports whether etcd serves its HTTP gateway.
func (c *Config) Gateway() bool {
	if c.Text("enable-grpc-gateway") != "" {
		return c.On("enable-grpc-gateway")
	}
	return c.home.Style != Key || !c.Version.Before(3, 5)
}

// Path returns where this machine has the file that etcd knows by the given path.
func (c *Config) Path(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.workDir, path)
	}
	for _, m := range c.mounts {
		if rest, err := filepath.Rel(m.inside, path); err == nil && filepath.IsLocal(rest) {
			path = filepath.Join(m.host, rest)
			break
		}
	}
	rooted := under(c.root, path)
	if !c.Copied && sameFile(rooted, path) { // a sandboxed process's own view is often read-only
		return path
	}
	return rooted
}

// under prefixes a path. An absolute link in a copied tree points into that tree, not to this machine.
func under(root, path string) string {
	if root == "" {
		return path
	}
	if joined, err := securejoin.SecureJoin(root, path); err == nil {
		return joined
	}
	return filepath.Join(root, path)
}

// URL is one entry of a flag that lists URLs.
type URL struct {
	*url.URL
	Member  string // in --initial-cluster
	Setting Setting
}

// Secure reports whether the URL means TLS.
func (u URL) Secure() bool { return u.Scheme == "https" || u.Scheme == "unixs" }

// URLs returns the entries of the flags, in order.
func (c *Config) URLs(names ...string) []URL {
	var all []URL
	for _, name := range names {
		urls, _ := c.parseURLs(name) // finish has refused the bad ones
		all = append(all, urls...)
	}
	return all
}

func (c *Config) parseURLs(name string) ([]URL, error) {
	var urls []URL
	for _, entry := range c.List(name) {
		u, text := URL{Setting: c.settings[name]}, entry
		if name == "initial-cluster" {
			u.Member, text, _ = strings.Cut(entry, "=")
		}
		var err error
		u.URL, err = url.Parse(text)
		socket := err == nil && (u.Scheme == "unix" || u.Scheme == "unixs")
		if !socket && (err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Port() == "") {
			return nil, fault.Errorf("%s: %s holds %q, which is not a URL that etcd takes", u.Setting.Place(), u.Setting.Label(), sans.Redact(entry)).
				Hint("write it as https://HOST:PORT, after NAME= in the initial cluster; for values that a script fills in, use --pid")
		}
		urls = append(urls, u)
	}
	return urls, nil
}

// SetVersion says which etcd runs with the configuration. It is called at most once.
func (c *Config) SetVersion(version Version) {
	c.Version = version
	if !version.Before(3, 5) {
		return
	}
	for _, name := range []string{"client-cert-file", "client-key-file", "peer-client-cert-file", "peer-client-key-file"} {
		setting, set := c.settings[name]
		if !set {
			continue
		}
		delete(c.settings, name)
		problem := Problem{Setting: setting, Reason: "is unknown to etcd " + version.String(), Advice: "or upgrade to etcd 3.5"}
		if setting.Style == Flag {
			problem.Fatal, problem.Symptom = true, "flag provided but not defined: -"+name
		}
		c.Problems = append(c.Problems, problem)
	}
}

// finish applies the environment and the configuration file to the flags.
func (c *Config) finish() (*Config, error) {
	if file := cmp.Or(c.settings["config-file"], c.environ["ETCD_CONFIG_FILE"]); file.Value != "" {
		if err := c.switchToFile(file); err != nil {
			return nil, err
		}
	} else {
		c.applyEnvironment()
	}
	var faults fault.List
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		setting := c.settings[name]
		if slices.Contains(urlFlags, name) {
			_, err := c.parseURLs(name)
			faults.Add(err)
		}
		if _, err := strconv.ParseBool(setting.Value); err != nil && isSwitch(name) {
			c.Problems = append(c.Problems, Problem{
				Setting: setting, Fatal: true, Reason: "is neither true nor false",
				Symptom: "invalid value", Advice: "or set it to true or false",
			})
		}
	}
	return c, faults.Err()
}

// Version is a release line of etcd.
type Version struct{ Major, Minor int }

// ParseVersion reads the start of a text such as 3.5, v3.5.9 or 3.6.5-0.
func ParseVersion(text string) (Version, bool) {
	var v Version
	if _, err := fmt.Sscanf(strings.TrimPrefix(strings.TrimSpace(text), "v"), "%d.%d", &v.Major, &v.Minor); err != nil || v.Major != 3 {
		return Version{}, false
	}
	return v, true
}

// Known reports whether the version is not the zero one.
func (v Version) Known() bool { return v != Version{} }

// Before reports whether the version is known to be older.
func (v Version) Before(major, minor int) bool {
	return v.Known() && cmp.Or(cmp.Compare(v.Major, major), cmp.Compare(v.Minor, minor)) < 0
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }
