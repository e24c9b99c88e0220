package plan

import (
	"cmp"
	"crypto"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"

	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/pkg/sans"
	"github.com/sanmint/sanmint/pkg/signer"
)

// Names returns every name that the step's certificate or request gets.
func (s *Step) Names() []sans.Name {
	if len(s.Kept) == 0 {
		return s.Leaf.SANs()
	}
	return sans.Sorted(append(s.Leaf.SANs(), s.Kept...))
}

// Spec returns what the step's certificate or request says for this key, apart from its validity.
func (s *Step) Spec(public crypto.PublicKey) *signer.Spec {
	result := &signer.Spec{}
	if s.inherited != nil {
		*result = *s.inherited
	}
	result.Subject = s.subject()
	result.DNSNames, result.IPAddresses = sans.ToX509(s.Names())
	result.Usages = slices.Concat(s.Leaf.Usages, result.Usages)
	if !s.Leaf.NoKeyUsage || result.KeyUsage != 0 {
		result.KeyUsage |= cmp.Or(s.Leaf.KeyUsage, signer.KeyUsageFor(public, result.Usages...))
	}
	result.Extensions = slices.Concat(s.Leaf.Extensions, result.Extensions)
	return result
}

func (s *Step) subject() []byte {
	if s.inherited != nil && s.inherited.Subject != nil {
		return s.inherited.Subject
	}
	name := pkix.Name{CommonName: s.CommonName, Organization: s.Leaf.Organization}
	der, _ := asn1.Marshal(name.ToRDNSequence()) // profiles let only valid UTF-8 through
	return der
}

// Record returns the leaf's state once the step is done, apart from what only the new certificate can tell.
// A name keeps its old origins for as long as a certificate here may hold it.
func (s *Step) Record(old state.Record, profile string) state.Record {
	record := old
	origins := make([]state.Origin, len(s.Leaf.Names))
	for i, name := range s.Leaf.Names {
		origins[i] = state.Origin{Variable: name.Origin.Variable, Name: name.ID}
	}
	if len(s.Kept)+len(s.Lost) > 0 {
		earlier := old.Origins.Index()
		for _, name := range slices.Concat(s.Kept, s.Lost) {
			for _, variable := range earlier[name.String()] {
				origins = append(origins, state.Origin{Variable: variable, Name: name.ID})
			}
		}
	}
	record.Origins = state.OriginsOf(origins)
	if s.Leaf.Kubeconfig == nil && s.Leaf.Key != spec.KeyFor(s.Leaf.Cert) {
		record.Key = s.Leaf.Key
	}
	// Without an inventory, a key that is elsewhere cannot be told from one that is lost.
	record.Remote = s.Key == RemoteKey && (old.Remote || !s.Leaf.AsFound)
	if profile != "" {
		record.Profile, record.Host = profile, s.Leaf.Host
	}
	if !s.Leaf.AsFound {
		record.Inherited = s.inherited != nil && s.inherited.Subject != nil
	}
	return record
}

// Defaults is what Settle gives the leaves that have nothing to go by.
type Defaults struct {
	Lifetimes map[int]int // of the certificates already there: days, and how many have them
	Days      int
	// Taken maps the common names that hosts with a shared short name hold to their certificates' paths.
	Taken map[string]string
}

// Settle decides what one leaf cannot decide alone: a new leaf's lifetime, and who keeps a contested name.
func Settle(steps []*Step, defaults Defaults) {
	usual := 0
	for days, count := range defaults.Lifetimes {
		if most := defaults.Lifetimes[usual]; count > most || (count == most && days > usual) {
			usual = days
		}
	}
	for _, step := range steps {
		step.Days = cmp.Or(step.Days, step.Leaf.Days, usual, defaults.Days)
		holder, taken := defaults.Taken[step.CommonName]
		if taken && holder != step.Leaf.Cert && step.inherited == nil && step.Leaf.OtherCommonName != "" && step.Signs() {
			step.CommonName, step.CSR = step.Leaf.OtherCommonName, nil
		}
	}
}
