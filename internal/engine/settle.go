package engine

import (
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
)

// settle gives new leaves the lifetime of those already there, and keeps short names with their holders.
func (j *job) settle() {
	defaults := plan.Defaults{Lifetimes: map[int]int{}, Days: j.defaultDays, Taken: map[string]string{}}
	for _, step := range j.steps {
		if step.Current != nil && step.Current.Own {
			defaults.Lifetimes[step.Current.Days]++
		}
	}
	if slices.ContainsFunc(j.steps, func(step *plan.Step) bool { return step.Signs() && (step.Current == nil || !step.Current.Own) }) {
		if len(defaults.Lifetimes) == 0 {
			j.sampleLifetimes(defaults.Lifetimes)
		}
		j.findNameHolders(defaults.Taken)
	}
	plan.Settle(j.steps, defaults)
}

// findNameHolders reads the certificates whose hosts share a short name with a newcomer, be they outside
// the limit or departed: etcd tells users apart by their common names.
func (j *job) findNameHolders(taken map[string]string) {
	short := func(host string) string {
		name, _, _ := strings.Cut(host, ".")
		return name
	}
	wanted := map[string]bool{}
	for _, step := range j.steps {
		if step.Signs() && step.Leaf.OtherCommonName != "" {
			wanted[short(step.Leaf.Host)] = true
		}
	}
	for _, file := range j.listing {
		if _, host, known := j.blueprint.Layout.Match(file); known && wanted[short(host)] {
			if chain, _ := j.readChain(file); chain != nil {
				taken[chain[0].Subject.CommonName] = file
			}
		}
	}
}

// sampleLifetimes counts the lifetimes of some certificates outside the limit.
func (j *job) sampleLifetimes(lifetimes map[int]int) {
	left := 100
	for _, file := range j.listing {
		if _, _, known := j.blueprint.Layout.Match(file); !mayHoldCertificate(file) || (!known && j.blueprint.Layout != nil) {
			continue
		}
		if chain, _ := j.readChain(file); chain != nil && !chain[0].IsCA && j.anyTrusts(chain) {
			lifetimes[max(pki.Days(chain[0].NotBefore, chain[0].NotAfter), j.state.Record(file).Days)]++
			if left--; left == 0 {
				return
			}
		}
	}
}
