package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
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
	wanted := make(map[string]bool, len(j.blueprint.Leaves))
	for _, leaf := range j.blueprint.Leaves {
		wanted[leaf.Cert] = true
	}
	// A key's name may fit the pattern too, as web-key.pem does that of the profile hosts.
	isWantedKey := func(file string) bool {
		stem, found := strings.CutSuffix(file, "-key.pem")
		return found && wanted[stem+".pem"]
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

// checkPruneIsSafe guards against the wrong inventory, which looks like many hosts leaving at once.
func (j *job) checkPruneIsSafe(hostCount int) error {
	if j.Options.On(option.Force) {
		return nil
	}
	const hint = "check that this is the right inventory, then add --force"
	if members := departedHosts(slices.DeleteFunc(slices.Clone(j.departed), func(d *departure) bool { return !d.Member })); len(members) > 0 {
		return fault.Errorf("--prune-hosts would remove the certificates of a member: %s", listSome(members)).Hint(hint)
	}
	if hosts := departedHosts(j.departed); 4*len(hosts) > hostCount {
		return fault.Errorf("--prune-hosts would remove %d of %d hosts: %s", len(hosts), hostCount, listSome(hosts)).Hint(hint)
	}
	return nil
}

func (j *job) prune() error {
	var faults fault.List
	leaving := map[string]bool{}
	for _, d := range j.departed {
		d.pruned, leaving[d.Cert] = true, true
		if j.Options.On(option.Revoke) {
			j.revokeFile(j.trust[d.Authority], d.Cert, true)
			j.revokeWaitingKey(d.Leaf)
		}
		j.rememberPruned(d)
		for _, file := range append(d.Files(), d.PendingKey()) {
			faults.Add(j.retire(file))
		}
	}
	if staying := j.alsoRevoked(leaving); len(staying) > 0 {
		return fault.Errorf("--revoke would also revoke what stays, which has the same key: %s", listSome(staying)).
			Hint("to drop a stray copy, prune without --revoke; otherwise give these new keys first, with --limit and --rekey")
	}
	wanted := map[string]bool{}
	for _, copied := range j.blueprint.Copies {
		wanted[copied.To] = true
	}
	hosts := departedHosts(j.departed)
	for _, file := range j.listing {
		pattern, host, known := j.blueprint.Layout.Match(file)
		if _, left := slices.BinarySearch(hosts, host); known && pattern.Kind == nil && left && !wanted[file] && j.goal == plan.Certify {
			faults.Add(j.retire(file))
		}
	}
	return faults.Err()
}

// rememberPruned puts another tool's certificate on record, so that its host can be revoked later.
func (j *job) rememberPruned(d *departure) {
	if chain, _ := j.readChain(d.Cert); chain != nil && j.anyTrusts(chain) {
		record := j.state.Record(d.Cert)
		record.Host = d.Host
		record.Remember(j.now(), state.IssueOf(chain[0]))
		j.state.SetRecord(d.Cert, &record)
	}
}

// listSome joins the first few items, and counts the rest.
func listSome(items []string) string {
	const most = 5
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:most], ", ") + " and " + count(len(items)-most, "other")
}
