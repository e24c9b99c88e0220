package etcdconf

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/internal/textfile/yamlerror"
)

const (
	clientSection = "client-transport-security"
	peerSection   = "peer-transport-security"
)

// sectionKeys maps each key of the two security sections to its flag for clients and for peers.
var sectionKeys = []struct{ key, client, peer string }{
	{"cert-file", "cert-file", "peer-cert-file"},
	{"key-file", "key-file", "peer-key-file"},
	{"client-cert-file", "client-cert-file", "peer-client-cert-file"},
	{"client-key-file", "client-key-file", "peer-client-key-file"},
	{"client-cert-auth", "client-cert-auth", "peer-client-cert-auth"},
	{"trusted-ca-file", "trusted-ca-file", "peer-trusted-ca-file"},
	{"ca-file", "ca-file", "peer-ca-file"},
	{"auto-tls", "auto-tls", "peer-auto-tls"},
	{"allowed-cn", "client-cert-allowed-cn", "peer-cert-allowed-cn"},
	{"allowed-hostname", "client-cert-allowed-hostname", "peer-cert-allowed-hostname"},
	{"skip-client-san-verification", "skip-client-san-verification", "peer-skip-client-san-verification"},
}

// keyOf returns a flag's path in the configuration file.
func keyOf(flag string) string {
	for _, k := range sectionKeys {
		switch flag {
		case k.client:
			return clientSection + "." + k.key
		case k.peer:
			return peerSection + "." + k.key
		}
	}
	return flag
}

func flagOf(section, key string) string {
	for _, k := range sectionKeys {
		switch {
		case k.key == key && section == clientSection:
			return k.client
		case k.key == key:
			return k.peer
		}
	}
	return ""
}

func isCRLFlag(name string) bool { return name == "client-crl-file" || name == "peer-crl-file" }

// switchToFile puts the configuration file in place of all flags and variables, as etcd does.
func (c *Config) switchToFile(file Setting) error {
	path := c.Path(file.Value)
	text, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return fault.Errorf("%s: cannot read etcd's configuration file: %w", file.Place(), err).Hint(rootHint)
	}
	top, err := parseYAML(path, text)
	if err != nil {
		return err
	}
	ignored := slices.Concat(slices.Collect(maps.Values(c.settings)), c.variables())
	slices.SortFunc(ignored, func(a, b Setting) int { return cmp.Compare(a.Label(), b.Label()) })
	c.applyFile(path, top)
	for _, setting := range ignored {
		bearsOnTLS := keyOf(setting.Name) != setting.Name || isCRLFlag(setting.Name)
		if bearsOnTLS && setting.Value != c.Text(setting.Name) {
			c.Problems = append(c.Problems, Problem{
				Setting: setting, Reason: "has no effect, because etcd reads only " + path, Advice: "and put what you meant in " + path,
			})
		}
	}
	return nil
}

func (c *Config) applyFile(path string, top *yaml.Node) {
	c.settings, c.home = map[string]Setting{}, Setting{File: path, Style: Key}
	setting := func(name string, key, value *yaml.Node) Setting {
		text := scalar(value)
		if isSwitch(name) { // etcd reads YAML 1.1
			text = strings.ToLower(text)
			text = cmp.Or(map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}[text], text)
		}
		return Setting{Name: name, Value: text, File: path, Line: key.Line, Style: Key}
	}
	for key, value := range entries(top) {
		switch s := setting(key.Value, key, value); {
		case s.Name == clientSection || s.Name == peerSection:
			for key, value := range entries(value) {
				if inner := setting(flagOf(s.Name, key.Value), key, value); inner.Name != "" && inner.Value != "" {
					c.settings[inner.Name] = inner
				}
			}
		case s.Value == "":
		case isCRLFlag(s.Name):
			c.Problems = append(c.Problems, Problem{
				Setting: s, Reason: "has no effect: the configuration file has no such key, so nothing is revoked",
				Advice: "and configure etcd by flags or variables",
			})
		case keyOf(s.Name) != s.Name:
			advice := "and set " + s.String()
			s.Style = topLevelKey
			c.Problems = append(c.Problems, Problem{Setting: s, Reason: "has no effect at the top level of the file", Advice: advice})
		default:
			c.settings[s.Name] = s
		}
	}
}

func parseYAML(path string, text []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		problem := yamlerror.Explain(err, text)
		return nil, fault.Errorf("%s: not valid YAML: %s", Setting{File: path, Line: problem.Line}.Place(), problem.Reason).
			Hint("%s", cmp.Or(problem.Hint, kindsHint))
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, notAConfiguration(path)
	}
	return document.Content[0], nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node == nil {
		return &yaml.Node{}
	}
	return cmp.Or(node.Alias, node)
}

// entries yields a mapping's keys and values, those merged in with << first.
func entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	var merged, own [][]*yaml.Node
	for _, pair := range pairs(node) {
		if pair[0].Value == "<<" {
			merged = append(merged, pairs(pair[1])...)
		} else {
			own = append(own, pair)
		}
	}
	return func(yield func(key, value *yaml.Node) bool) {
		for _, pair := range slices.Concat(merged, own) {
			if !yield(pair[0], resolved(pair[1])) {
				return
			}
		}
	}
}

func pairs(node *yaml.Node) [][]*yaml.Node {
	if node = resolved(node); node.Kind != yaml.MappingNode {
		return nil
	}
	return slices.Collect(slices.Chunk(node.Content, 2))
}

// field returns the node at a path of keys, or an empty one.
func field(node *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		var found *yaml.Node
		for key, value := range entries(node) {
			if key.Value == name {
				found = value
			}
		}
		node = found
	}
	return resolved(node)
}

// scalar returns a value as a flag would have it: a list with commas, and null as nothing.
func scalar(node *yaml.Node) string {
	if node.Kind == yaml.SequenceNode {
		var parts []string
		for _, item := range node.Content {
			parts = append(parts, resolved(item).Value)
		}
		return strings.Join(parts, ",")
	}
	if node.Tag == "!!null" {
		return ""
	}
	return node.Value
}
