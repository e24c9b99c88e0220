package engine

import (
	"net"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/pkg/sans"
)

// advise adds the warnings and next steps that follow from what the job did.
func (j *job) advise() {
	j.adviseOnLeaves()
	j.adviseOnAuthorities()
	if hosts := departedHosts(j.departed); len(hosts) > 0 && !j.departed[0].pruned {
		j.warn("the inventory no longer asks for certificates of %s, which stay valid; --prune-hosts archives them, and with --revoke revokes them", listSome(hosts))
	}
	if len(j.steps)+len(j.departed) == 0 && j.profile != nil && !j.Ship && j.goal != plan.Accept {
		j.warn("the profile %s gives these hosts no certificate; check their groups", j.blueprint.Profile)
	}
}

// namesWhere returns the names of the leaves whose steps pass the test.
func (j *job) namesWhere(test func(*plan.Step) bool) []string {
	var names []string
	for _, step := range j.steps {
		if test(step) {
			names = append(names, step.Leaf.Name())
		}
	}
	return names
}

func (j *job) adviseOnLeaves() {
	if broad := j.namesWhere(func(s *plan.Step) bool { return !s.Leaf.AsFound && len(s.Surplus()) > 0 }); len(broad) > 0 && j.goal != plan.Accept {
		j.warn("kept names or usages that this run does not give, in %s; sanmint check lists them, and --prune-names drops them", listSome(broad))
	}
	keepsServer := func(s *plan.Step) bool { return s.KeptServer != "" }
	if i := slices.IndexFunc(j.steps, keepsServer); i >= 0 {
		j.warn("kept the server %s, whose variable is now unset, in %s; --prune-names replaces it", j.steps[i].KeptServer, listSome(j.namesWhere(keepsServer)))
	}
	if clipped := j.namesWhere(func(s *plan.Step) bool { return s.Outcome.Clipped }); len(clipped) > 0 {
		j.warn("no certificate outlives its CA, so these end with it: %s; sanmint ca rotate replaces a CA", listSome(clipped))
	}
	if shorter := j.namesWhere(func(s *plan.Step) bool { return s.Outcome.Shorter }); len(shorter) > 0 {
		j.warn("the signer gave a shorter lifetime than asked to %s", listSome(shorter))
	}
	if j.goal == plan.MakeRequests {
		if i := slices.IndexFunc(j.steps, func(s *plan.Step) bool {
			return s.Changes() && s.Current != nil && s.Current.Own && s.Days != j.defaultDays
		}); i >= 0 && !j.Ship {
			j.report.next("a request cannot carry its lifetime: take the present certificates to the signer too, or sign with --days %d", j.steps[i].Days)
		}
		if waiting := j.namesWhere(func(s *plan.Step) bool { return s.Changes() && s.InService && s.Key != plan.LiveKey }); len(waiting) > 0 && !j.Ship {
			j.report.next("the new keys of %s wait in %s: put their certificates there too, then run sanmint issue to swap both in",
				listSome(waiting), j.dir.Path("pending"))
		}
		return
	}
	replaced := j.namesWhere(func(s *plan.Step) bool { return s.Changes() && s.Current != nil })
	if len(replaced) > 0 && len(j.report.NextSteps) == 0 {
		j.report.next("where other hosts use copies of the changed files, copy them again. etcd needs no restart: it rereads a key and its certificate at each handshake")
	}
	forOthers := func(s *plan.Step) bool {
		return s.Changes() && s.Current != nil && (s.Leaf.Kubeconfig != nil || j.servesKubernetes(s.Leaf.Authority))
	}
	if slices.ContainsFunc(j.steps, forOthers) {
		j.report.next("restart the Kubernetes components that read the changed files")
	}
	for _, step := range j.steps {
		if j.movesMember(step) {
			j.report.next("%s now advertises %s; tell the cluster, with the ID from etcdctl member list: etcdctl member update ID --peer-urls=https://%s",
				step.Leaf.Host, step.Leaf.Advertised, net.JoinHostPort(step.Leaf.Advertised, "2380"))
		}
	}
	j.report.NextSteps = slices.Compact(j.report.NextSteps)
}

// movesMember reports whether a step follows a change of the address that a member's peers dial.
func (j *job) movesMember(step *plan.Step) bool {
	now := step.Leaf.Advertised
	if !step.Changes() || step.Current == nil || !step.Current.Own || now == "" || strings.HasSuffix(step.Leaf.Name(), "/server") {
		return false
	}
	if before := step.Current.Advertised; before != "" {
		return before != now
	}
	return slices.ContainsFunc(step.Gained, func(name sans.Name) bool { return name.Value == now })
}

func (j *job) adviseOnAuthorities() {
	var keys, fingerprints []string
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
		if t.CRLErr != nil {
			j.warn("%v", t.CRLErr)
		}
		switch {
		case t.create && !j.DryRun:
			keys, fingerprints = append(keys, j.dir.Path(t.Key)), append(fingerprints, pki.Fingerprint(t.Current()))
		case t.rewrite && t.Stored && j.goal == plan.Accept:
			j.report.next("restart etcd, one member at a time: it reads %s only when it starts", t.Cert)
		case t.rewrite && !t.Stored && len(t.Trusted) > 1 && j.goal != plan.Accept:
			j.warn("%s trusts all %d CAs of the bundle or chain, and etcd admits the clients of each; to trust one, remove the others from the file",
				j.dir.Path(t.Cert), len(t.Trusted))
		}
		if t.Exists() && j.goal != plan.MakeRequests && t.rotation == nil && j.now().AddDate(0, 0, defaultDays/3).After(t.Current().NotAfter) && t.Stored {
			j.warn("the CA %s ends on %s; sanmint ca rotate replaces it", j.dir.Path(t.Cert), pki.Date(t.Current().NotAfter))
		}
	}
	if len(keys) > 0 {
		for _, pair := range j.keyPairs {
			keys = append(keys, j.dir.Path(pair.Key))
		}
		j.report.next("back up %s; to rule out a second CA, set %s: %s", strings.Join(keys, ", "), option.CAFingerprint.Variable(), strings.Join(fingerprints, ","))
	}
}
