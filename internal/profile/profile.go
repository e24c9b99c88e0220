// Package profile describes certificates as data, and turns an inventory's hosts into specs.
// docs/profiles.md is the manual of the format.
package profile

import (
	"crypto/x509"
	"embed"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/textfile"
)

// maxSize is a hundred times the largest built-in profile.
const maxSize = 1 << 20

//go:embed builtin/*.yml
var builtin embed.FS

// Profile is one profile file.
type Profile struct {
	Name         string              `yaml:"name"`
	Authorities  []authority         `yaml:"authorities"`
	KeyPairs     []keyPair           `yaml:"key_pairs"`
	Values       map[string]*value   `yaml:"values"`
	Hosts        map[string]*hostSet `yaml:"hosts"`
	Certificates []certificate       `yaml:"certificates"`
	Copies       []fileCopy          `yaml:"copies"`
}

// list is a YAML list of texts, or one text by itself.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = list{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

type authority struct {
	Name       string      `yaml:"name"`
	CommonName string      `yaml:"common_name"`
	File       string      `yaml:"file"`
	Key        string      `yaml:"key"`
	Days       int         `yaml:"days"`
	KeyType    pki.KeyType `yaml:"key_type"`
}

type keyPair struct {
	Key     string      `yaml:"key"`
	Public  string      `yaml:"public"`
	KeyType pki.KeyType `yaml:"key_type"`
}

// value is a placeholder: the first of its variables that is set, else its default.
type value struct {
	Variables list   `yaml:"variables"`
	Default   string `yaml:"default"`
	Of        string `yaml:"of"` // a host outside this set takes the value of the set's first host
	As        string `yaml:"as"`
}

// conditions holds when any entry does; an entry, when each of its names has one of the listed values.
type conditions []map[string]list

type hostSet struct {
	Groups    list       `yaml:"groups"`
	Except    string     `yaml:"except"`
	Otherwise string     `yaml:"otherwise"`
	Option    string     `yaml:"option"`
	Members   bool       `yaml:"members"`
	When      conditions `yaml:"when"`
}

type certificate struct {
	File         string      `yaml:"file"`
	Key          string      `yaml:"key"`
	Kubeconfig   *kubeconfig `yaml:"kubeconfig"`
	Authority    string      `yaml:"authority"`
	Hosts        list        `yaml:"hosts"`
	CommonName   string      `yaml:"common_name"`
	WholeName    bool        `yaml:"whole_name"` // the name is an identity, which a cut would change
	Organization list        `yaml:"organization"`
	Usages       list        `yaml:"usages"`
	Advertised   list        `yaml:"advertised"`
	SANs         []source    `yaml:"sans"`
	Days         int         `yaml:"days"`
	KeyType      pki.KeyType `yaml:"key_type"`
}

type kubeconfig struct {
	Server  string `yaml:"server"`
	Cluster string `yaml:"cluster"`
}

// source gives SANs: from variables, from an option, or its own names when no variable is set.
type source struct {
	Variables     list       `yaml:"variables"`
	Names         list       `yaml:"names"`
	Option        string     `yaml:"option"`
	First         bool       `yaml:"first"`
	Unless        string     `yaml:"unless"`
	When          conditions `yaml:"when"`
	Use           spec.Use   `yaml:"use"`
	Optional      bool       `yaml:"optional"`
	SkipUndefined bool       `yaml:"skip_undefined"`
}

type fileCopy struct {
	From  string `yaml:"from"`
	To    string `yaml:"to"`
	Hosts list   `yaml:"hosts"`
}

// BuiltIn lists the profiles that ship with sanmint.
func BuiltIn() []string { return []string{"etcd", "hosts", "kubernetes"} }

// Text returns the source of a built-in profile, or of a file.
func Text(nameOrFile string) ([]byte, error) {
	if name := strings.ToLower(nameOrFile); slices.Contains(BuiltIn(), name) {
		return builtin.ReadFile("builtin/" + name + ".yml")
	}
	text, err := textfile.ReadFile(nameOrFile, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("there is no profile %q", nameOrFile).
			Hint("give one of %s, or the path of a profile file", strings.Join(BuiltIn(), ", "))
	}
	return text, err
}

// Load reads and checks a built-in profile, or a file.
func Load(nameOrFile string) (*Profile, error) {
	text, err := Text(nameOrFile)
	if err != nil {
		return nil, err
	}
	return Parse(text, nameOrFile)
}

// Parse checks the text of a profile. The file name is for messages.
func Parse(text []byte, file string) (*Profile, error) {
	profile := &Profile{}
	root, err := decode(text, file, profile)
	if err != nil {
		return nil, err
	}
	profile.fillDefaults()
	profile.foldChoices()
	if err := profile.validate(root, file); err != nil {
		return nil, err
	}
	return profile, nil
}

func (p *Profile) fillDefaults() {
	for i := range p.Authorities {
		if ca := &p.Authorities[i]; ca.Key == "" {
			ca.Key = spec.KeyFor(ca.File)
		}
	}
	for i := range p.Certificates {
		cert := &p.Certificates[i]
		if cert.Key == "" && cert.Kubeconfig != nil {
			cert.Key = cert.File
		} else if cert.Key == "" {
			cert.Key = spec.KeyFor(cert.File)
		}
		if cert.Authority == "" && len(p.Authorities) == 1 {
			cert.Authority = p.Authorities[0].Name
		}
	}
}

// foldChoices lets a word from a fixed list be typed in any letter case, as a flag's may.
func (p *Profile) foldChoices() {
	for i := range p.Authorities {
		fold(&p.Authorities[i].KeyType)
	}
	for i := range p.KeyPairs {
		fold(&p.KeyPairs[i].KeyType)
	}
	for _, value := range p.Values {
		if value != nil {
			fold(&value.As)
		}
	}
	for _, set := range p.Hosts {
		if set != nil {
			fold(&set.Option)
		}
	}
	for i := range p.Certificates {
		cert := &p.Certificates[i]
		fold(&cert.KeyType)
		for j := range cert.SANs {
			fold(&cert.SANs[j].Option)
			fold(&cert.SANs[j].Use)
		}
	}
}

func fold[T ~string](word *T) { *word = T(strings.ToLower(string(*word))) }

// Usage returns the extended key usage that a profile or a flag calls name.
func Usage(name string) (x509.ExtKeyUsage, bool) {
	switch strings.ToLower(name) {
	case "server", "serverauth":
		return x509.ExtKeyUsageServerAuth, true
	case "client", "clientauth":
		return x509.ExtKeyUsageClientAuth, true
	}
	return 0, false
}

// Variables returns every inventory variable that the profile may read; some are dotted paths.
func (p *Profile) Variables() []string {
	var names []string
	tested := func(when conditions) {
		for _, entry := range when {
			for name := range entry {
				if p.Values[name] == nil {
					names = append(names, name)
				}
			}
		}
	}
	for _, value := range p.Values {
		names = append(names, value.Variables...)
	}
	for _, set := range p.Hosts {
		tested(set.When)
	}
	for _, cert := range p.Certificates {
		names = append(names, cert.Advertised...)
		for _, source := range cert.SANs {
			names = append(append(names, source.Variables...), source.Unless)
			tested(source.When)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
