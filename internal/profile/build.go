package profile

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Input is what a profile is applied to.
type Input struct {
	Inventory *inventory.Inventory
	Options   option.Values
	Selected  func(host string) bool // the limit
}

type builder struct {
	*Profile
	Input
	blueprint *spec.Blueprint
	sets      map[string]*members
	claims    spec.Claims
	faults    fault.List
	refused   map[sans.Origin]bool
	warned    map[string]bool

	builtIn map[builtInKey][]*spec.Name
	names   []*spec.Name
	seen    []string
}

// Build returns what the selected hosts need. Its error lists every refusal.
func (p *Profile) Build(input Input) (*spec.Blueprint, error) {
	b := &builder{Profile: p, Input: input, blueprint: p.Skeleton(), claims: spec.Claims{}, refused: map[sans.Origin]bool{}, warned: map[string]bool{}, builtIn: map[builtInKey][]*spec.Name{}}
	if b.resolveHostSets(); b.faults.Err() != nil {
		return nil, b.faults.Err()
	}
	for _, ca := range b.blueprint.Authorities {
		b.faults.Add(b.claims.Claim("the CA", ca.Cert, ca.Key, ca.CRLFile()))
	}
	for _, pair := range b.blueprint.KeyPairs {
		b.faults.Add(b.claims.Claim("the key pair", pair.Key, pair.Public))
	}
	for i := range p.Certificates {
		b.addCertificates(&p.Certificates[i], b.blueprint.Layout[i].Kind)
	}
	for _, copied := range p.Copies {
		b.addCopies(copied)
	}
	return b.blueprint, b.faults.Err()
}

// Skeleton returns the part of a blueprint that does not depend on any host. Its layout starts with
// the certificates, in the profile's order.
func (p *Profile) Skeleton() *spec.Blueprint {
	blueprint := &spec.Blueprint{Profile: p.Name}
	for _, ca := range p.Authorities {
		blueprint.Authorities = append(blueprint.Authorities, &spec.Authority{
			Name: ca.Name, CommonName: ca.CommonName, Cert: ca.File, Key: ca.Key, Days: ca.Days, KeyType: ca.KeyType,
		})
	}
	for _, pair := range p.KeyPairs {
		blueprint.KeyPairs = append(blueprint.KeyPairs, spec.KeyPair{Key: pair.Key, Public: pair.Public, Type: pair.KeyType})
	}
	for _, cert := range p.Certificates {
		blueprint.Layout = append(blueprint.Layout, spec.Pattern{Path: cert.File, Key: cert.Key, Kind: p.kind(&cert, blueprint)})
	}
	for _, copied := range p.Copies {
		blueprint.Layout = append(blueprint.Layout, spec.Pattern{Path: copied.To, From: copied.From})
	}
	return blueprint
}

func (p *Profile) kind(cert *certificate, blueprint *spec.Blueprint) *spec.Kind {
	kind := &spec.Kind{
		Days:    cert.Days,
		KeyType: cert.KeyType,
		Member:  slices.ContainsFunc(cert.Hosts, func(set string) bool { return p.Hosts[set].Members }),
	}
	kind.Authority = blueprint.Authorities[slices.IndexFunc(p.Authorities, func(a authority) bool { return a.Name == cert.Authority })]
	for _, name := range cert.Usages {
		if usage, _ := Usage(name); !slices.Contains(kind.Usages, usage) {
			kind.Usages = append(kind.Usages, usage)
		}
	}
	return kind
}

func (b *builder) addCertificates(cert *certificate, kind *spec.Kind) {
	if len(cert.Hosts) == 0 {
		leaf := &spec.Leaf{Kind: kind, Cert: cert.File, Key: cert.Key}
		if hosts := b.Inventory.Hosts(); len(hosts) > 0 && b.claim("", cert, leaf) {
			(&host{b, hosts[0]}).describe(leaf, cert, false)
		}
		return
	}
	hosts := b.candidates(cert.Hosts)
	var holders map[string]string
	if strings.Contains(cert.CommonName, "${short}") {
		holders = shortNameHolders(hosts)
	}
	for _, name := range hosts {
		h := &host{b, name}
		selected := b.Selected(name)
		if selected && !h.isIn(cert.Hosts) {
			continue
		}
		leaf := &spec.Leaf{Kind: kind, Host: name, Cert: spec.ForHost(cert.File, name), Key: spec.ForHost(cert.Key, name)}
		// A host outside the limit claims its paths too, or one inside could overwrite its key.
		// Its conditions are not read, so two entries that exclude each other may both reach it.
		if !selected && (spec.CheckFileName(name) != nil || b.claims[strings.ToLower(leaf.Cert)] == hostOwner(name)) {
			continue
		}
		if !b.claim(name, cert, leaf) {
			continue
		}
		if holder, contested := holders[shortName(name)]; selected {
			h.describe(leaf, cert, contested && holder != name)
		}
	}
}

func (b *builder) claim(host string, cert *certificate, leaf *spec.Leaf) bool {
	if cert.Kubeconfig != nil {
		leaf.Kubeconfig = &spec.Kubeconfig{}
	}
	return b.claimFiles(host, leaf.Files()...)
}

func hostOwner(host string) string { return "host " + host }

func (b *builder) claimFiles(host string, files ...string) bool {
	owner, err := "the profile", error(nil)
	if host != "" {
		owner, err = hostOwner(host), spec.CheckFileName(host)
	}
	if err == nil {
		err = b.claims.Claim(owner, files...)
	}
	if source := b.Inventory.HostSource(host); err != nil && source != "" {
		err = fmt.Errorf("%s: %w", source, err)
	}
	b.faults.Add(err)
	return err == nil
}

// describe fills in a leaf that has its paths, and adds it to the blueprint.
func (h *host) describe(leaf *spec.Leaf, cert *certificate, yieldsShortName bool) {
	short := shortName(h.name)
	leaf.CommonName = h.commonName(cert, short)
	if short != h.name && strings.Contains(cert.CommonName, "${short}") {
		leaf.OtherCommonName = h.commonName(cert, h.name)
		if yieldsShortName {
			leaf.CommonName, leaf.OtherCommonName = leaf.OtherCommonName, leaf.CommonName
		}
	}
	for _, organization := range cert.Organization {
		leaf.Organization = append(leaf.Organization, h.subjectText(organization, short))
	}
	if cert.Kubeconfig != nil {
		server := h.serverURL(cert.Kubeconfig.Server, short)
		*leaf.Kubeconfig = spec.Kubeconfig{
			Server: server.text, From: server.optional, Set: h.setVariables(cert.Kubeconfig.Server),
			Cluster: cmp.Or(h.expand(cert.Kubeconfig.Cluster, short).text, "kubernetes"),
			User:    cmp.Or(leaf.CommonName, "user"),
		}
	}
	h.collectNames(leaf, cert.SANs)
	leaf.Advertised = advertised(leaf, cert.Advertised)
	if leaf.Member && isBehindNAT(leaf) {
		h.warn("%s is known only by a public ansible_host; behind NAT, it will use an address that its certificate lacks: set ip", h.name)
	}
	h.blueprint.Leaves = append(h.blueprint.Leaves, leaf)
}

func (h *host) commonName(cert *certificate, short string) string {
	name := h.subjectText(cert.CommonName, short)
	if cert.WholeName {
		return name
	}
	return spec.FitCommonName(name)
}

func (h *host) serverURL(template, short string) expansion {
	expanded := h.expand(template, short)
	// After another refusal, a part may simply be missing.
	if !isServerURL(expanded.text) && h.faults.Err() == nil {
		h.refuse(expanded.origin, fault.Errorf("gives a kubeconfig the server %q", expanded.text).Hint("a server is https://HOST:PORT"))
	}
	return expanded
}

func isServerURL(text string) bool {
	server, err := url.Parse(text)
	if err != nil || server.Scheme != "https" || server.Hostname() == "" {
		return false
	}
	_, err = strconv.ParseUint(cmp.Or(server.Port(), "443"), 10, 16)
	return err == nil
}

func (h *host) subjectText(template, short string) string {
	expanded := h.expand(template, short)
	if !utf8.ValidString(expanded.text) || strings.ContainsFunc(expanded.text, unicode.IsControl) {
		h.refuse(expanded.origin, fault.Errorf("gives the subject %q, which is not plain text", expanded.text).Hint("retype the value"))
	}
	return expanded.text
}

// sharedFile says what kind of file a copy may be made from.
type sharedFile int

const (
	publicFile sharedFile = iota
	secretFile
	authorityKey
)

func (p *Profile) sharedFile(path string) (sharedFile, bool) {
	for _, ca := range p.Authorities {
		switch path {
		case ca.Key:
			return authorityKey, true
		case ca.File:
			return publicFile, true
		}
	}
	for _, pair := range p.KeyPairs {
		switch path {
		case pair.Key:
			return secretFile, true
		case pair.Public:
			return publicFile, true
		}
	}
	return publicFile, false
}

func (b *builder) addCopies(copied fileCopy) {
	kind, _ := b.sharedFile(copied.From)
	if kind == authorityKey && !b.Options.On(option.CopyCAKeys) {
		return
	}
	for _, name := range b.candidates(copied.Hosts) {
		to := spec.ForHost(copied.To, name)
		if b.Selected(name) && (&host{b, name}).isIn(copied.Hosts) && b.claimFiles(name, to) {
			b.blueprint.Copies = append(b.blueprint.Copies, spec.Copy{Host: name, From: copied.From, To: to, Secret: kind != publicFile})
		}
	}
}

func (b *builder) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !b.warned[text] {
		b.warned[text] = true
		b.blueprint.Warnings = append(b.blueprint.Warnings, text)
	}
}
