// Package etcdconf reads an etcd member's configuration in the forms that operators have it, and
// combines flags, environment and configuration file as etcd does.
package etcdconf

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
)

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
		c.Problems = append(c.Problems, unknown(setting, version.String(), "or upgrade to etcd 3.5"))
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
		if name == "ca-file" || name == "peer-ca-file" {
			c.Problems = append(c.Problems, retired(setting))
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

// retired describes a CA flag that guides written for etcd 3.3 still give.
func retired(setting Setting) Problem {
	successor := setting
	successor.Name = strings.Replace(setting.Name, "ca-file", "trusted-ca-file", 1)
	return unknown(setting, "from 3.4 on", "and set "+successor.String())
}

// unknown describes a setting that this etcd does not have. It refuses such a flag, and passes over the rest.
func unknown(setting Setting, version, advice string) Problem {
	problem := Problem{Setting: setting, Reason: "is unknown to etcd " + version, Advice: advice}
	if setting.Style == Flag {
		problem.Fatal, problem.Symptom = true, "flag provided but not defined: -"+setting.Name
	}
	return problem
}
