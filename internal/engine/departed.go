package engine

import (
	"maps"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
)

// departure is a certificate in the directory that the inventory no longer wants.
type departure struct {
	*spec.Leaf
	pruned bool
}

// planDepartures finds the departed hosts and, under --prune-hosts, moves their files to the archive.
func (j *job) planDepartures() error {
	pruning := j.Options.On(option.PruneHosts)
	if j.Options.On(option.Partial) && pruning {
		return fault.Usagef("--prune-hosts needs the whole inventory, and --partial says that this is only a part").Hint("leave one of them out")
	}
	if j.Options.On(option.Partial) || j.profile == nil || !j.signs() {
		return j.limitErr
	}
	hostCount := j.findDepartures()
	if len(j.departed) == 0 {
		return j.limitErr
	}
	if !pruning {
		return nil
	}
	if err := j.checkPruneIsSafe(hostCount); err != nil {
		return err
	}
	return j.prune()
}

// findDepartures fills in departed, and returns how many hosts have certificates here.
func (j *job) findDepartures() int {
	wanted := j.wantedCertificates()
	// A key's name may fit the pattern too, as web-key.pem does that of the profile hosts.
	isWantedKey := func(file string) bool {
		cert, namedLikeKey := spec.CertFor(file)
		return namedLikeKey && wanted[cert]
	}
	hosts := map[string]bool{}
	var found []*departure
	for _, file := range j.listing {
		pattern, host, known := j.blueprint.Layout.Match(file)
		if !known || pattern.Kind == nil || host == "" || isWantedKey(file) {
			continue
		}
		// A host outside the limit is neither read nor called departed.
		if wanted[file] || j.outside[host] {
			hosts[host] = true
			continue
		}
		if record := j.state.Record(file); record.Profile != j.blueprint.Profile && (record.Profile != "" || record.Planned != "") {
			continue // another profile's, or made by name
		}
		if chain, _ := j.readChain(file); chain != nil && !chain[0].IsCA && j.dir.Writable(file) == nil {
			hosts[host] = true
			leaf := &spec.Leaf{Kind: pattern.Kind, Host: host, Cert: file, Key: spec.ForHost(pattern.Key, host)}
			if leaf.Key == leaf.Cert {
				leaf.Kubeconfig = &spec.Kubeconfig{}
			}
			found = append(found, &departure{Leaf: leaf})
		}
	}
	j.departed = j.withinLimit(found)
	return len(hosts)
}

// withinLimit keeps the departures that the limit matches. A host that has left the inventory is in no
// group, so only its own name can match.
func (j *job) withinLimit(found []*departure) []*departure {
	if j.limited == nil || len(found) == 0 {
		return found
	}
	gone := slices.DeleteFunc(departedHosts(found), func(host string) bool { return j.limited[host] })
	var matched []string
	if others, err := inventory.FromResolved(inventory.Resolved{Hosts: gone}); err == nil {
		matched, _ = others.Select(j.Options.Text(option.Limit)) // matching none is no fault here
	}
	return slices.DeleteFunc(found, func(d *departure) bool { return !j.limited[d.Host] && !slices.Contains(matched, d.Host) })
}

func departedHosts(departures []*departure) []string {
	hosts := map[string]bool{}
	for _, d := range departures {
		hosts[d.Host] = true
	}
	return slices.Sorted(maps.Keys(hosts))
}
