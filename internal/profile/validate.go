package profile

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

// validator reports each defect with the line of the entry that has it.
type validator struct {
	*Profile
	lines  func() map[string]int
	file   string
	faults fault.List
	place  string // the path of the entry under examination, such as certificates/2/sans/0

	authorities map[string]bool
}

func (p *Profile) validate(root *yaml.Node, file string) error {
	v := &validator{Profile: p, file: file, authorities: map[string]bool{}, lines: sync.OnceValue(func() map[string]int { return lineIndex(root) })}
	v.require(p.Name != "", "the profile has no name")
	v.require(len(p.Authorities) > 0 && len(p.Certificates) > 0, "a profile needs authorities and certificates")
	for i, ca := range p.Authorities {
		v.place = fmt.Sprint("authorities/", i)
		v.require(ca.Name != "" && ca.CommonName != "", "an authority needs a name and a common_name")
		v.require(!v.authorities[ca.Name], "the name %q is taken", ca.Name)
		v.require(!strings.ContainsAny(ca.Name, "=, "), "the name %q must be one word, since options say NAME=VALUE", ca.Name)
		v.authorities[ca.Name] = true
		v.paths(0, ca.File, ca.Key)
		v.keySettings(ca.KeyType, ca.Days)
	}
	for i, pair := range p.KeyPairs {
		v.place = fmt.Sprint("key_pairs/", i)
		v.paths(0, pair.Key, pair.Public)
		v.keySettings(pair.KeyType, 0)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		v.place = fmt.Sprint("values/", name)
		v.value(name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Hosts)) {
		v.place = fmt.Sprint("hosts/", name)
		v.hostSet(p.Hosts[name])
	}
	for i := range p.Certificates {
		v.place = fmt.Sprint("certificates/", i)
		v.certificate(&p.Certificates[i])
	}
	for i, copied := range p.Copies {
		v.place = fmt.Sprint("copies/", i)
		_, known := p.sharedFile(copied.From)
		v.require(known, "from must be the file of an authority or a key pair, not %q", copied.From)
		v.require(len(copied.Hosts) > 0, "a copy needs hosts")
		v.hostSets(copied.Hosts...)
		v.paths(1, copied.To)
	}
	return v.faults.Err()
}

func (v *validator) value(name string) {
	value := v.Values[name]
	if !v.require(value != nil && (len(value.Variables) > 0 || value.Default != ""), "a value needs variables or a default") {
		return
	}
	v.require(name != "host" && name != "short", "${%s} is built in", name)
	v.oneOf("as", value.As, "", asLower, asURLHost, asFirstAddress)
	if value.Of != "" {
		v.hostSets(value.Of)
	}
	if _, err := convert(value.Default, value.As); !strings.Contains(value.Default, "$") {
		v.accept("the default", err)
	}
	// One level of reference is enough, and rules out cycles.
	for _, inner := range v.placeholders(value.Default) {
		nested := v.Values[inner] != nil && strings.Contains(v.Values[inner].Default, "$")
		v.require(!nested, "the default uses ${%s}, whose own default has a placeholder", inner)
	}
}

func (v *validator) hostSet(set *hostSet) {
	if !v.require(set != nil && len(set.Groups) > 0, "a set of hosts needs groups") {
		return
	}
	v.oneOf("option", set.Option, "", option.EtcdGroup.Name, option.ClientGroup.Name)
	if set.Except != "" {
		other := v.Hosts[set.Except]
		v.require(other != nil && other.Except == "" && len(other.When) == 0, "except must name a set of hosts that has no except or when itself")
	}
	if set.Otherwise != "" {
		other := v.Hosts[set.Otherwise]
		v.require(other != nil && other.Otherwise == "", "otherwise must name a set of hosts that has no otherwise itself")
	}
}

func (v *validator) certificate(cert *certificate) {
	if !v.require(cert.File != "", "a certificate needs a file") {
		return
	}
	v.paths(min(1, len(cert.Hosts)), cert.File, cert.Key)
	v.require(path.Ext(cert.File) != "", "file needs an extension, such as .pem")
	v.require((cert.Kubeconfig != nil) == (cert.Key == cert.File), "only a kubeconfig holds its key in the same file")
	v.require(v.authorities[cert.Authority], "authority must name one of the authorities, not %q", cert.Authority)
	v.hostSets(cert.Hosts...)
	v.keySettings(cert.KeyType, cert.Days)
	v.require(cert.CommonName != "" || len(cert.Organization) > 0, "a certificate needs a common_name or an organization")
	v.require(len(cert.Usages) > 0, "a certificate needs usages: server, client or both")
	for _, usage := range cert.Usages {
		_, known := Usage(usage)
		v.require(known, "a usage is server or client, not %q", usage)
	}
	texts := append([]string{cert.CommonName}, cert.Organization...)
	if cert.Kubeconfig != nil {
		server := cert.Kubeconfig.Server
		v.require(isServerURL(server) || strings.Contains(server, "$"), "a kubeconfig needs a server, as https://HOST:PORT")
		texts = append(texts, server, cert.Kubeconfig.Cluster)
	}
	v.texts(cert, texts...)
	entry := v.place
	for i := range cert.SANs {
		v.place = fmt.Sprint(entry, "/sans/", i)
		v.source(cert, &cert.SANs[i])
	}
}

func (v *validator) source(cert *certificate, source *source) {
	v.require((len(source.Variables)+len(source.Names) > 0) != (source.Option != ""), "an entry of sans has variables or names, or else an option")
	v.require(source.Option == "" || (!source.First && source.Unless == "" && !source.SkipUndefined), "first, unless and skip_undefined do not go with an option")
	v.oneOf("option", source.Option, "", option.SAN.Name, option.DiscoverySRV.Name)
	v.oneOf("use", string(source.Use), "", string(spec.Address), string(spec.Alias))
	v.texts(cert, source.Names...)
	for _, names := range source.Names {
		for name := range strings.SplitSeq(names, ",") {
			if _, err := sans.Parse(name); !strings.Contains(names, "$") {
				v.accept("the name", err)
			}
		}
	}
}

func (v *validator) texts(cert *certificate, texts ...string) {
	for _, name := range v.placeholders(texts...) {
		v.require(len(cert.Hosts) > 0 || (name != "host" && name != "short"), "a certificate without hosts cannot use ${%s}", name)
	}
}

// paths checks file names that must hold the host's placeholder that many times.
func (v *validator) paths(hostCount int, files ...string) {
	for _, file := range files {
		sample := spec.ForHost(file, "host")
		if strings.Count(file, spec.HostPlaceholder) != hostCount || strings.Contains(sample, "$") {
			v.require(false, "the path %q must hold %s %s, and no other placeholder", file, spec.HostPlaceholder, []string{"nowhere", "once"}[hostCount])
		} else if v.require(file != "", "a file name is missing") {
			v.accept("a file name is unusable:", spec.CheckPath(sample))
		}
	}
}

func (v *validator) placeholders(texts ...string) []string {
	var names []string
	for _, text := range texts {
		v.require(!strings.Contains(text, "{{"), "%q is a template; name the variable under values, and write ${name}", text)
		for _, part := range strings.Split(text, "$")[1:] {
			inner, opened := strings.CutPrefix(part, "{")
			name, _, closed := strings.Cut(inner, "}")
			if v.require(opened && closed && name != "", "%q has a $ that starts no ${name}", text) {
				v.require(name == "host" || name == "short" || v.Values[name] != nil, "${%s} is not among the values", name)
				names = append(names, name)
			}
		}
	}
	return names
}

func (v *validator) hostSets(names ...string) {
	for _, name := range names {
		v.require(v.Hosts[name] != nil, "%q is not among the sets under hosts", name)
	}
}

func (v *validator) keySettings(keyType pki.KeyType, days int) {
	v.oneOf("key_type", string(keyType), append([]string{""}, pki.KeyTypes()...)...)
	v.require(days >= 0 && days <= option.Days.Max, "days must be from 1 to %d", option.Days.Max)
}

func (v *validator) oneOf(key, given string, choices ...string) {
	v.require(slices.Contains(choices, given), "%s must be one of %s, not %q", key, strings.Join(choices[1:], ", "), given)
}

func (v *validator) accept(what string, err error) {
	if err != nil {
		cause, _ := fault.Split(err)
		v.require(false, "%s %s", what, cause)
	}
}

func (v *validator) require(holds bool, format string, args ...any) bool {
	if !holds {
		v.faults.Add(fault.Errorf("%s:%d: %s", v.file, v.line(), fmt.Sprintf(format, args...)).Hint(formatHint))
	}
	return holds
}

// line falls back on the enclosing entry for one that a YAML alias or merge brought in.
func (v *validator) line() int {
	for place := v.place; strings.Contains(place, "/"); place = place[:strings.LastIndex(place, "/")] {
		if line, found := v.lines()[place]; found {
			return line
		}
	}
	return 1
}
