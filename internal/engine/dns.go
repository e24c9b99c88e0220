package engine

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

const (
	resolveOff = "off"
	resolveAdd = "add"
	// checkBudget keeps what a dead resolver costs a run that does not depend on it under 3 s.
	checkBudget = 2500 * time.Millisecond
	// originDNS is the origin of the addresses that --resolve add finds. No run counts it as seen,
	// since the answers depend on where one asks from.
	originDNS = "DNS"
)

func (r *run) resolveMode() string { return r.Options.Text(option.Resolve) }

func (r *run) openResolver(essential bool) (err error) {
	if r.resolver != nil {
		return nil
	}
	options := resolve.Options{Server: r.Options.Text(option.Resolver)}
	if !essential {
		options.Budget = checkBudget
	}
	r.resolver, err = resolve.New(options)
	return err
}

// lookUp returns what DNS says of the names, or nothing when it may not or cannot be asked.
func (r *run) lookUp(names []string) (map[string]resolve.Answer, error) {
	if r.resolveMode() == resolveOff || len(names) == 0 {
		return nil, nil
	}
	if ready, err := r.resolverReady(); !ready {
		return nil, err
	}
	answers := r.resolver.Addresses(r.ctx, names)
	return answers, r.ctx.Err()
}

func (r *run) resolverReady() (bool, error) {
	essential := r.resolveMode() == resolveAdd
	err := r.openResolver(essential)
	if err != nil && !essential && !r.Options.IsSet(option.Resolver) {
		r.warn("no name was checked in DNS: %v", err)
		return false, nil
	}
	return err == nil, err
}

func isDialled(name *spec.Name) bool {
	return name.Use != "" && name.Kind == sans.DNS && !name.IsWildcard() && !name.IsLoopback()
}

func (r *run) dialledNames() []string {
	var names []string
	for _, leaf := range r.blueprint.Leaves {
		for _, name := range leaf.Names {
			if isDialled(name) {
				names = append(names, name.Value)
			}
		}
	}
	return names
}

// consultDNS warns about the names that traffic uses or, under --resolve add, adds their addresses.
func (r *run) consultDNS() error {
	if err := r.checkDiscovery(); err != nil {
		return err
	}
	answers, err := r.lookUp(r.dialledNames())
	if len(answers) == 0 || err != nil {
		return err
	}
	var faults fault.List
	reported, silent := map[string]bool{}, 0
	for _, leaf := range r.blueprint.Leaves {
		for _, name := range leaf.Names {
			answer := answers[name.Value]
			switch {
			case !isDialled(name):
			case answer.Status == resolve.Found && r.resolveMode() == resolveAdd:
				addAnswers(leaf, name, answer)
			case reported[name.Value]:
			case r.resolveMode() == resolveAdd:
				reported[name.Value] = true
				faults.Add(fault.Errorf("%s (%s) %s", nameOn(leaf, name), name.Origin, answer.Status).
					Hint("mend the name or DNS, or use --resolve check, which adds no address"))
			case answer.Status == resolve.Timeout:
				reported[name.Value] = true
				silent++
			default:
				reported[name.Value] = true
				r.checkAnswer(leaf, name, answer)
			}
		}
	}
	if silent > 0 {
		r.warn("the resolver did not answer in time, so %s went unchecked; --resolve off skips DNS", count(silent, "name"))
	}
	return faults.Err()
}

func addAnswers(leaf *spec.Leaf, name *spec.Name, answer resolve.Answer) {
	for _, addr := range answer.Addrs {
		found := sans.FromAddr(addr)
		found.Origin = sans.Origin{Host: leaf.Host, Variable: originDNS, Source: name.Value, Input: name.Value}
		leaf.Names = append(leaf.Names, &spec.Name{Name: found})
	}
}

func (r *run) checkAnswer(leaf *spec.Leaf, name *spec.Name, answer resolve.Answer) {
	if answer.Status != resolve.Found {
		r.warn("%s (%s) %s", nameOn(leaf, name), name.Origin, answer.Status)
		return
	}
	known := slices.Clone(leaf.Known)
	for _, own := range leaf.Names {
		if own.Use == spec.Address && own.Kind == sans.IP {
			known = append(known, own.Addr())
		}
	}
	// A public EC2 name gives the embedded address outside its VPC, and the private one inside.
	ec2, isEC2 := name.EC2()
	expected := func(addr netip.Addr) bool { return slices.Contains(known, addr) || (isEC2 && addr == ec2.Addr) }
	privateUnknown := ec2.Public && !slices.ContainsFunc(known, netip.Addr.IsPrivate) && slices.ContainsFunc(answer.Addrs, netip.Addr.IsPrivate)
	if name.Use == spec.Address && len(known) > 0 && !privateUnknown && !slices.ContainsFunc(answer.Addrs, expected) {
		r.warn("%s (%s) resolves to %s, which is none of the host's known addresses",
			nameOn(leaf, name), name.Origin, strings.Join(addressTexts(answer.Addrs), ", "))
	}
}

func addressTexts(addrs []netip.Addr) []string {
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.String()
	}
	return texts
}

func nameOn(leaf *spec.Leaf, name *spec.Name) string {
	return strings.TrimPrefix(leaf.Host+": "+name.Value, ": ")
}
