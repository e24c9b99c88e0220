package inventory

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/ansiblecfg"
)

// DefaultSources returns what Ansible reads without -i: ANSIBLE_INVENTORY, else ansible.cfg's inventory,
// else /etc/ansible/hosts if it exists.
func DefaultSources() ([]string, error) {
	config, err := ansiblecfg.Load()
	if err != nil {
		return nil, err
	}
	setting := config.Get("ANSIBLE_INVENTORY", "defaults.inventory")
	sources := setting.List()
	for i, source := range sources {
		sources[i] = setting.Resolve(source)
	}
	const systemWide = "/etc/ansible/hosts"
	if _, err := os.Stat(systemWide); err == nil && setting.Source == "" {
		return []string{systemWide}, nil
	}
	return sources, nil
}

// settings are those of Ansible's that change what an inventory means.
type settings struct {
	dataExtensions  []string
	ignoredSuffixes []string
	ignoredPatterns []*regexp.Regexp
	iniIsAmbiguous  bool // ansible-core 2.14 skips .ini files in a directory, and 2.20 reads them
	safeGroupNames  bool
	mergeHashes     bool
	factsPrefix     string
}

func readSettings() (settings, error) {
	config, err := ansiblecfg.Load()
	if err != nil {
		return settings{}, err
	}
	groupNames := config.Get("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "defaults.force_valid_group_names").Text
	s := settings{
		dataExtensions:  config.Get("ANSIBLE_YAML_FILENAME_EXT", "defaults.yaml_valid_extensions").List(),
		ignoredSuffixes: config.Get("ANSIBLE_INVENTORY_IGNORE", "defaults.inventory_ignore_extensions", "inventory.ignore_extensions").List(),
		safeGroupNames:  groupNames == "always" || groupNames == "silently",
		mergeHashes:     config.Get("ANSIBLE_HASH_BEHAVIOUR", "defaults.hash_behaviour").Text == "merge",
		factsPrefix:     config.Get("ANSIBLE_CACHE_PLUGIN_PREFIX", "defaults.fact_caching_prefix").Text,
	}
	if s.dataExtensions == nil {
		s.dataExtensions = []string{".yml", ".yaml", ".json"}
	}
	if s.iniIsAmbiguous = s.ignoredSuffixes == nil; s.iniIsAmbiguous {
		s.ignoredSuffixes = strings.Fields(".pyc .pyo .swp .bak ~ .rpm .md .txt .rst .orig .cfg .retry")
	}
	patterns := config.Get("ANSIBLE_INVENTORY_IGNORE_REGEX", "defaults.inventory_ignore_patterns", "inventory.ignore_patterns")
	for _, pattern := range patterns.List() {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return s, fmt.Errorf("%s: cannot use the inventory's ignore pattern: %w", patterns.Source, err)
		}
		s.ignoredPatterns = append(s.ignoredPatterns, compiled)
	}
	return s, refuseUnsupported(config)
}

func refuseUnsupported(config *ansiblecfg.Config) error {
	for _, fixed := range []struct{ variable, key, standard string }{
		{"ANSIBLE_PRECEDENCE", "precedence", "all_inventory groups_inventory all_plugins_inventory all_plugins_play groups_plugins_inventory groups_plugins_play"},
		{"ANSIBLE_VARS_ENABLED", "vars_plugins_enabled", "host_group_vars"},
	} {
		setting := config.Get(fixed.variable, "defaults."+fixed.key)
		given := strings.ReplaceAll(strings.Join(setting.List(), " "), "ansible.builtin.", "")
		if setting.Source != "" && given != fixed.standard {
			return fault.Errorf("%s: sanmint cannot find variables as Ansible does when %s is changed", setting.Source, fixed.key).
				Hint("%s; or unset it, and pass the output of ansible-inventory --list", collectionHint)
		}
	}
	return nil
}

// ignores reports whether Ansible passes over an entry of an inventory directory.
func (s *settings) ignores(name string) bool {
	return name[0] == '.' || name == "group_vars" || name == "host_vars" || name == "vars_plugins" ||
		slices.ContainsFunc(s.ignoredSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) ||
		slices.ContainsFunc(s.ignoredPatterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// groupName applies force_valid_group_names.
func (s *settings) groupName(name string) string {
	if !s.safeGroupNames {
		return name
	}
	safe := []rune(name)
	for i, c := range safe {
		if !unicode.IsLetter(c) && (i == 0 || !unicode.IsNumber(c)) {
			safe[i] = '_'
		}
	}
	return string(safe)
}
