package profile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
)

const formatHint = "sanmint profile show etcd prints a working profile; docs/profiles.md lists every key"

func syntaxError(file string, err error) error {
	several, ok := errors.AsType[*yaml.LoadErrors](err)
	if !ok {
		several = &yaml.LoadErrors{}
		if one, ok := errors.AsType[*yaml.LoadError](err); ok {
			several.Errors = append(several.Errors, one)
		}
	}
	var faults fault.List
	for _, one := range several.Errors {
		message := one.Message
		if rest, isUnknown := strings.CutPrefix(message, "field "); isUnknown && strings.Contains(rest, " not found in type") {
			key, _, _ := strings.Cut(rest, " not found in type")
			message = fmt.Sprintf("unknown key %q", key)
		}
		faults.Add(fault.Errorf("%s:%d: %s", file, one.Mark.Line, message).Hint(formatHint))
	}
	if faults.Err() == nil {
		return fault.Errorf("%s: %w", file, err).Hint(formatHint)
	}
	return faults.Err()
}

// validator reports each defect with the line of the entry that has it.
type validator struct {
	*Profile
	text   []byte
	file   string
	faults fault.List

	section string
	entry   any // an index or a key within the section
}

func (p *Profile) validate(text []byte, file string) error {
	v := &validator{Profile: p, text: text, file: file}
	v.require(p.Name != "", "the profile has no name")
	v.require(len(p.Authorities) > 0 && len(p.Certificates) > 0, "a profile needs authorities and certificates")
	for i, ca := range p.Authorities {
		v.section, v.entry = "authorities", i
		v.require(ca.Name != "" && ca.CommonName != "", "an authority needs a name and a common_name")
		v.require(slices.IndexFunc(p.Authorities, func(a authority) bool { return a.Name == ca.Name }) == i, "the name %q is taken", ca.Name)
		v.paths(0, ca.File, ca.Key)
		v.keySettings(ca.KeyType, ca.Days)
	}
	for i, pair := range p.KeyPairs {
		v.section, v.entry = "key_pairs", i
		v.paths(0, pair.Key, pair.Public)
		v.keySettings(pair.KeyType, 0)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		v.section, v.entry = "values", name
		v.value(name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Hosts)) {
		v.section, v.entry = "hosts", name
		v.hostSet(p.Hosts[name])
	}
	for i := range p.Certificates {
		v.section, v.entry = "certificates", i
		v.certificate(&p.Certificates[i])
	}
	for i, copied := range p.Copies {
		v.section, v.entry = "copies", i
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
	if set.Otherwise != "" {
		other := v.Hosts[set.Otherwise]
		v.require(other != nil && other.Otherwise == "", "otherwise must name a set of hosts that has no otherwise itself")
	}
}

func (v *validator) certificate(cert *certificate) {
	v.paths(min(1, len(cert.Hosts)), cert.File, cert.Key)
	v.require(path.Ext(cert.File) != "", "file needs an extension, such as .pem")
	v.require((cert.Kubeconfig != nil) == (cert.Key == cert.File), "only a kubeconfig holds its key in the same file")
	v.require(slices.ContainsFunc(v.Authorities, func(a authority) bool { return a.Name == cert.Authority }),
		"authority must name one of the authorities, not %q", cert.Authority)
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
		v.require(cert.Kubeconfig.Server != "", "a kubeconfig needs a server")
		texts = append(texts, cert.Kubeconfig.Server, cert.Kubeconfig.Cluster)
	}
	for _, source := range cert.SANs {
		v.require((len(source.Variables)+len(source.Names) > 0) != (source.Option != ""), "an entry of sans has variables or names, or else an option")
		v.oneOf("option", source.Option, "", option.SAN.Name, option.DiscoverySRV.Name)
		v.oneOf("use", string(source.Use), "", string(spec.Address), string(spec.Alias))
		texts = append(texts, source.Names...)
	}
	for _, name := range v.placeholders(texts...) {
		v.require(len(cert.Hosts) > 0 || v.Values[name] != nil, "a certificate without hosts cannot use ${%s}", name)
	}
}

// paths checks file names that must hold the host's placeholder that many times.
func (v *validator) paths(hostCount int, files ...string) {
	for _, file := range files {
		sample := spec.ForHost(file, "host")
		if strings.Count(file, spec.HostPlaceholder) != hostCount || strings.Contains(sample, "$") {
			v.require(false, "the path %q must hold %s %s, and no other placeholder", file, spec.HostPlaceholder, []string{"nowhere", "once"}[hostCount])
		} else if err := spec.CheckPath(sample); err != nil {
			cause, _ := fault.Split(err)
			v.require(false, "%s", cause)
		}
	}
}

func (v *validator) placeholders(texts ...string) []string {
	var names []string
	for _, text := range texts {
		os.Expand(text, func(name string) string {
			v.require(name == "host" || name == "short" || v.Values[name] != nil, "${%s} is not among the values", name)
			names = append(names, name)
			return ""
		})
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

func (v *validator) require(holds bool, format string, args ...any) bool {
	if !holds {
		v.faults.Add(fault.Errorf("%s:%d: %s", v.file, v.line(), fmt.Sprintf(format, args...)).Hint(formatHint))
	}
	return holds
}

func (v *validator) line() int {
	var sections map[string]yaml.Node
	if yaml.Load(v.text, &sections) != nil {
		return 1
	}
	entries := sections[v.section].Content
	for i, node := range entries {
		if v.entry == i || (i%2 == 0 && v.entry == node.Value) {
			return node.Line
		}
	}
	return 1
}
