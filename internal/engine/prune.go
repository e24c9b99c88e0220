package engine

import (
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/state"
)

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
	hosts := departedHosts(j.departed)
	if j.Options.On(option.Revoke) {
		j.revokeVanished(hosts, leaving)
	}
	if staying := j.alsoRevoked(leaving); len(staying) > 0 {
		return fault.Errorf("--revoke would also revoke what stays, which has the same key: %s", listSome(staying)).
			Hint("to drop a stray copy, prune without --revoke; otherwise give these new keys first, with --limit and --rekey")
	}
	wanted := map[string]bool{}
	for _, copied := range j.blueprint.Copies {
		wanted[copied.To] = true
	}
	for _, file := range j.listing {
		pattern, host, known := j.blueprint.Layout.Match(file)
		if _, left := slices.BinarySearch(hosts, host); known && pattern.Kind == nil && left && !wanted[file] && j.goal == plan.Certify {
			faults.Add(j.retire(file))
		}
	}
	return faults.Err()
}

// revokeVanished revokes what the state has for these hosts in files that are gone, or are links by now.
func (j *job) revokeVanished(hosts []string, leaving map[string]bool) {
	wanted := j.wantedCertificates()
	for _, file := range j.state.Files() {
		pattern, host, known := j.blueprint.Layout.Match(file)
		if _, left := slices.BinarySearch(hosts, host); known && left && pattern.Kind != nil && !wanted[file] && !leaving[file] &&
			j.state.Record(file).Profile == j.blueprint.Profile {
			leaving[file] = true
			j.revokeFile(j.trust[pattern.Kind.Authority], file, true)
		}
	}
}

func (j *job) wantedCertificates() map[string]bool {
	wanted := make(map[string]bool, len(j.blueprint.Leaves))
	for _, leaf := range j.blueprint.Leaves {
		wanted[leaf.Cert] = true
	}
	return wanted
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
