package modules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/profile"
)

// order tells the action plugin what to do next. It is asked twice, because the inventory may choose
// the profile: first it picks the variables that set options, then those that the profile names.
type order struct {
	Final     bool                `json:"final"`
	Join      map[string][]string `json:"join"` // groups to put hosts in before any variable is read
	Hosts     []string            `json:"hosts"`
	Variables []string            `json:"variables"` // some are dotted paths
	Signers   []string            `json:"signers"`   // the plugins to put beside the binary
	Attach    attachments         `json:"attach"`
}

// prepare runs on the controller.
func (t *task) prepare(ctx context.Context) (any, error) {
	next := &order{Final: true, Join: map[string][]string{}, Hosts: []string{}, Variables: []string{}, Signers: []string{}}
	if t.needs == needsNothing {
		return next, nil
	}
	if err := t.chooseHosts(next); err != nil {
		return nil, err
	}
	next.Variables = option.Variables(t.inherited())
	if t.Play.HostVars == nil {
		next.Final, next.Join = false, t.impliedGroups()
		return next, nil
	}
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	for _, signer := range t.values.List(option.Signer) {
		next.Signers = append(next.Signers, signer[strings.LastIndex(signer, "=")+1:])
	}
	if slices.Contains(t.options, option.Profile) {
		if err := t.chooseProfile(next); err != nil {
			return nil, err
		}
	}
	if t.attach != nil {
		return next, t.attach(t, &next.Attach)
	}
	return next, nil
}

// inherited returns the options that the module takes from the inventory. The CA's file is a path on the
// signer, so a module that never signs and runs on each host goes by its own directory.
func (t *task) inherited() []*option.Option {
	return slices.DeleteFunc(slices.Clone(t.options), func(o *option.Option) bool {
		return o == option.CACert && !slices.Contains(t.options, option.CAKey)
	})
}

// chooseHosts settles the limit, and with it whose variables are needed.
func (t *task) chooseHosts(next *order) error {
	next.Hosts = t.inventory.Hosts()
	limit := cmp.Or(t.values.Text(option.Limit), t.getenv(option.Limit.EnvVar()), t.playLimit())
	if limit == "" {
		return nil
	}
	// A limit that matches nothing is the engine's to judge: it may name a departed host.
	if hosts, err := t.inventory.Select(limit); err == nil {
		if next.Hosts = hosts; strings.Contains(limit, "@") { // only the controller has that file
			limit = strings.Join(hosts, ",")
		}
	}
	next.Attach.Limit = limit
	return t.override(option.Limit, limit)
}

// playLimit leaves out the implicit localhost, which a limit names only so that a play can run on the controller.
func (t *task) playLimit() string {
	if slices.Contains(t.inventory.Hosts(), "localhost") {
		return t.Play.Limit
	}
	terms := slices.DeleteFunc(strings.Split(t.Play.Limit, ","), func(term string) bool { return strings.TrimSpace(term) == "localhost" })
	return cmp.Or(strings.Join(terms, ","), t.Play.Limit)
}

func (t *task) chooseProfile(next *order) error {
	name := t.values.Text(option.Profile)
	text, err := profile.Text(name)
	if err != nil {
		return err
	}
	chosen, err := profile.Parse(text, name)
	if err != nil {
		return err
	}
	if next.Attach.Profile = name; !slices.Contains(profile.BuiltIn(), strings.ToLower(name)) {
		next.Attach.ProfileText = string(text)
	}
	if t.needs != needsHosts {
		return nil
	}
	next.Variables = append(next.Variables, chosen.Variables()...)
	// Outside the limit, a set's first host still gives the values that are "of" that set, and a pin of the CA.
	referred := map[string]bool{}
	for _, value := range chosen.Values {
		referred[value.Of] = true
	}
	groups := slices.Clone(t.values.List(option.EtcdGroup))
	for _, name := range slices.Sorted(maps.Keys(chosen.Hosts)) {
		if set := chosen.Hosts[name]; set.Members || referred[name] {
			groups = append(groups, set.Groups...)
		}
	}
	for _, group := range groups {
		if hosts := t.Play.Groups[group]; len(hosts) > 0 && !slices.Contains(next.Hosts, hosts[0]) {
			next.Hosts = append(next.Hosts, hosts[0])
		}
	}
	return nil
}

// impliedGroups returns the hosts that kubespray adds to groups as it starts. Its sample inventory keeps the cluster's
// name in group_vars/k8s_cluster, and declares no such group. Under a limit, group_by fills only part of one.
func (t *task) impliedGroups() map[string][]string {
	joins := map[string][]string{}
	for group, sources := range map[string][]string{
		"kube_control_plane": {"kube-master"},
		"kube_node":          {"kube-node"},
		"calico_rr":          {"calico-rr"},
		"k8s_cluster":        {"kube_control_plane", "kube-master", "kube_node", "kube-node", "calico_rr", "calico-rr"},
	} {
		joined := map[string]bool{}
		for _, host := range t.Play.Groups[group] {
			joined[host] = true
		}
		for _, source := range sources {
			for _, host := range t.Play.Groups[source] {
				if !joined[host] {
					joined[host], joins[group] = true, append(joins[group], host)
				}
			}
		}
	}
	return joins
}
