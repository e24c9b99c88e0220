package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
)

const restartForTrust = "restart etcd and whatever else reads it, one host at a time: CA files are read only at start"

// rotator is a job that changes one CA. The CA options describe the new CA; the old one's key is never needed.
type rotator struct {
	*job
	*trust
}

// Rotate takes one step of a CA's rotation. The arguments are the step and, where there are several CAs, a name.
func Rotate(ctx context.Context, request Request) (*Report, error) {
	r := newRun(ctx, request)
	steps := map[string]func(rotator) error{
		"start": rotator.start, "switch": rotator.switchOver, "finish": rotator.finish, "abort": rotator.abort, "status": rotator.showStatus,
	}
	if len(r.Args) == 0 || len(r.Args) > 2 || steps[r.Args[0]] == nil {
		return nil, fault.Usagef("a rotation takes one step").Hint("give start, switch, finish, abort or status, and the CA's name where there are several")
	}
	r.DryRun = r.DryRun || r.Args[0] == "status"
	return r.perform(plan.Certify, func(j *job) error {
		if err := j.loadForRotation(); err != nil {
			return err
		}
		for _, place := range j.blueprint.Authorities {
			t := j.trust[place]
			if t.rotation != nil && r.Args[0] != "abort" && len(t.successorBundle()) == 0 {
				return fault.Errorf("%s lacks the CA %s, to which it is rotating", j.dir.Path(t.Cert), t.rotation.Signer).
					Hint("copy the file with both CAs back from any member, or run %s", rotator{j, t}.command("abort"))
			}
			if err := steps[r.Args[0]](rotator{j, t}); err != nil {
				return err
			}
		}
		return nil
	})
}

// loadForRotation narrows what the directory holds to the CAs that the arguments mean, and their leaves.
func (j *job) loadForRotation() error {
	if err := j.scan(); err != nil {
		return err
	}
	j.authoritiesInUse = j.placesWithLeaves()
	places, err := j.placesToRotate()
	if err != nil {
		return err
	}
	var loaded []*authority.Authority
	j.trust = map[*spec.Authority]*trust{}
	for _, place := range j.blueprint.Authorities {
		ca, err := authority.Load(j.dir, place, &authority.Source{})
		if err != nil {
			return err
		}
		if !ca.Stored {
			return fault.Errorf("there is no CA in %s", j.dir.Root).Hint("copy %s back from any member", place.Cert)
		}
		if loaded = append(loaded, ca); !slices.Contains(places, place) {
			continue
		}
		source, err := j.sourceFor(place, places)
		if err != nil {
			return err
		}
		j.trust[place] = j.newTrust(ca, source)
	}
	j.blueprint.Authorities = places
	j.blueprint.Leaves = slices.DeleteFunc(j.blueprint.Leaves, func(leaf *spec.Leaf) bool { return j.trust[leaf.Authority] == nil })
	return j.checkPins(loaded)
}

// placesWithLeaves leaves out the CA files that merely lie in the directory, unless all do.
func (j *job) placesWithLeaves() []*spec.Authority {
	used := slices.DeleteFunc(slices.Clone(j.blueprint.Authorities), func(place *spec.Authority) bool {
		return !slices.ContainsFunc(j.blueprint.Leaves, func(leaf *spec.Leaf) bool { return leaf.Authority == place })
	})
	if len(used) == 0 {
		return j.blueprint.Authorities
	}
	return used
}

func (j *job) placesToRotate() ([]*spec.Authority, error) {
	all := j.blueprint.Authorities
	if len(j.Args) == 1 && j.Args[0] == "status" {
		return all, nil
	}
	if len(j.Args) == 1 && len(j.authoritiesInUse) == 1 {
		return j.authoritiesInUse, nil
	}
	names := make([]string, len(all))
	for i, place := range all {
		if names[i] = place.Name; len(j.Args) == 2 && (place.Name == j.Args[1] || place.Cert == j.inDir(j.Args[1])) {
			return all[i : i+1], nil
		}
	}
	return nil, fault.Usagef("say which CA to rotate: %s has %s", j.dir.Root, strings.Join(names, ", ")).
		Hint("as in: sanmint ca rotate %s %s", j.Args[0], names[0])
}

// others returns the CAs in use besides the one that rotates.
func (r rotator) others() []*spec.Authority {
	return slices.DeleteFunc(slices.Clone(r.authoritiesInUse), func(place *spec.Authority) bool { return place == r.Authority.Authority })
}

func rotationStep(rotation *state.Rotation) string {
	if rotation.Switched {
		return "switched"
	}
	return "started"
}

// rotateCommand returns the words of one step of a CA's rotation, for the user to run.
func (r *run) rotateCommand(step string, t *trust, named bool) []string {
	words := []string{"sanmint", "ca", "rotate", step, "-d", r.dir.Root}
	if named {
		words = append(words, t.Name)
	}
	return words
}

func (r rotator) command(step string) string {
	words := r.rotateCommand(step, r.trust, len(r.others()) > 0)
	if step == "switch" {
		words = append(words, r.flags(option.CACert, option.CAKey, option.CAPassphraseFile, option.Signer, option.SignerOption, option.SignerSHA256)...)
	}
	return finding.Command(words...)
}

func (r rotator) catchUp() string {
	return "with the new CA's key or signer, " + r.command("switch") + " reissues them; for an offline CA, use sanmint csr and sign"
}

// showStatus is status on its own, when no other step has looked at the leaves.
func (r rotator) showStatus() error {
	if r.rotation == nil || !r.rotation.Switched {
		return r.status()
	}
	err := cmp.Or(r.setTrusted(r.Trusted, false), r.status())
	r.steps = nil
	return err
}

func (r rotator) status() error {
	switch {
	case r.rotation == nil:
		r.report.next("%s: no rotation is under way", r.Cert)
	case !r.rotation.Switched:
		r.report.next("copy %s, which trusts both CAs, to every host", r.dir.Path(r.Cert))
		r.report.next(restartForTrust)
		if r.source.IsExternal() || r.dir.Exists(r.PendingKey()) || len(r.changes) > 0 {
			r.report.next("then run: %s", r.command("switch"))
		} else {
			r.report.next("then run, with the --ca-cert, --ca-key or --signer options that start had: %s", r.command("switch"))
		}
	default:
		if behind := r.namesWhere(func(step *plan.Step) bool { return needsNewCA(step) && !step.Signs() }); len(behind) > 0 {
			r.report.next("still under the old CA: %s; %s", listSome(behind), r.catchUp())
		}
		r.report.next("copy the new certificates and %s to their hosts; etcd needs no restart for them", r.dir.Path(r.Cert))
		r.report.next("once every host has its own, run: %s", r.command("finish"))
	}
	return nil
}

func (r rotator) start() error {
	if r.rotation != nil && r.rotation.Switched {
		return fault.Errorf("the rotation of %s has switched already", r.Cert).Hint("end it first: %s", r.command("finish"))
	}
	if r.rotation != nil {
		_, err := r.successor()
		return cmp.Or(err, r.status())
	}
	if top, file := r.kubeadmTop(); top != "" {
		return fault.Errorf("%s is under this CA too, and lies outside the directory", file).Hint("give -d %s", top)
	}
	if err := r.dir.Writable(r.Key); err != nil && !r.source.IsExternal() {
		return err // now, before every host is restarted for a switch that cannot happen
	}
	next, err := r.chooseSuccessor()
	if err != nil {
		return err
	}
	added := without(next.Trusted, r.Trusted)
	r.rotation = &state.Rotation{Signer: pki.Fingerprint(next.Current()), New: fingerprints(next.Trusted), Added: fingerprints(added)}
	r.state.Rotations[r.Cert] = r.rotation
	return cmp.Or(r.setTrusted(slices.Concat(r.Trusted, added), false), r.status())
}

func fingerprints(certs []*x509.Certificate) (list []string) {
	for _, cert := range certs {
		list = append(list, pki.Fingerprint(cert))
	}
	return list
}

// abort undoes start.
func (r rotator) abort() error {
	if r.rotation == nil {
		return r.status()
	}
	if r.rotation.Switched && len(r.successorBundle()) > 0 {
		return fault.Errorf("the rotation of %s has switched, and certificates depend on the new CA", r.Cert).
			Hint("end it with %s, and then rotate again", r.command("finish"))
	}
	added := withFingerprints(r.Trusted, r.rotation.Added...)
	delete(r.state.Rotations, r.Cert)
	r.stateDiff = true
	r.report.next("copy %s to every host that has the one with both CAs", r.dir.Path(r.Cert))
	r.report.next(restartForTrust)
	return cmp.Or(r.retire(r.PendingKey()), r.setTrusted(without(r.Trusted, added), false))
}

func without(certs, others []*x509.Certificate) []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(certs), func(cert *x509.Certificate) bool { return slices.ContainsFunc(others, cert.Equal) })
}

func (r rotator) notStarted() error {
	return fault.Errorf("no rotation of %s has started", r.Cert).Hint("first run: %s", r.command("start"))
}

func (r rotator) switchOver() error {
	if r.rotation == nil {
		return r.notStarted()
	}
	next, err := r.successor()
	if err != nil {
		return err
	}
	if next.Signer == nil && !r.source.IsExternal() {
		return fault.Errorf("the key of the new CA %s is not here", r.rotation.Signer).
			Hint("give the --ca-key or --signer that start was given; for an offline CA give --ca-cert, and then use csr and sign")
	}
	r.Signer, r.Chain, r.IsPlugin = next.Signer, next.Chain, next.IsPlugin
	if !r.rotation.Switched {
		r.rotation.Switched, r.stateDiff = true, true
		if err := r.swapKeys(); err != nil {
			return err
		}
	}
	// Programs that sign with a CA file, as kubeadm does, take its first certificate.
	ordered := append(r.successorBundle(), without(r.Trusted, r.successorBundle())...)
	if err := r.setTrusted(ordered, next.Signer != nil); err != nil {
		return err
	}
	if due := r.stepsOf(r.trust); len(due) > 0 {
		err = r.requireSigner(r.trust, due)
	}
	return cmp.Or(err, r.status())
}

func (r rotator) finish() error {
	if r.rotation == nil && r.state.Record(r.Cert).Planned == r.Current().SerialNumber.Text(16) {
		return r.status() // this step, repeated
	}
	if r.rotation == nil {
		return r.notStarted()
	}
	if !r.rotation.Switched {
		return fault.Errorf("the certificates are still under the old CA").Hint("first run: %s", r.command("switch"))
	}
	if err := r.setTrusted(r.Trusted, false); err != nil {
		return err
	}
	if behind := r.namesWhere(needsNewCA); len(behind) > 0 {
		return fault.Errorf("still under the old CA: %s", listSome(behind)).
			Hint("%s; or prune their hosts", r.catchUp())
	}
	old, err := r.archived(r.Cert)
	r.changes = append(r.changes, old...)
	remaining := withFingerprints(r.Trusted, r.rotation.New...)
	delete(r.state.Rotations, r.Cert)
	record := r.state.Record(r.Cert)
	record.Planned, r.stateDiff = remaining[0].SerialNumber.Text(16), true
	r.state.SetRecord(r.Cert, &record)
	r.report.next("copy %s, which now trusts only the new CA, to every host", r.dir.Path(r.Cert))
	r.report.next(restartForTrust)
	r.report.next("where the inventory pins the CA, set %s: %s", option.CAFingerprint.Variable(), r.rotation.Signer)
	// Kubeconfigs are recognised by the CAs that they have in common with the new bundle.
	return cmp.Or(err, r.setTrusted(remaining, false))
}

// needsNewCA reports whether a good certificate would stop working without the old CA.
func needsNewCA(step *plan.Step) bool { return step.Cites(plan.Retired) && !step.Cites(plan.Revoked) }

// setTrusted plans a new content for the CA file and for the kubeconfigs that embed it. With reissue,
// it also plans new certificates for those under the old CA. A rotation changes nothing else.
func (r rotator) setTrusted(certs []*x509.Certificate, reissue bool) error {
	r.rewrite, r.Trusted = r.rewrite || !sameCertificates(certs, r.Trusted), certs
	r.preparePlanning(r.trust)
	rules := r.rules()
	rules.KeyType = "" // that option is for the new CA
	own := slices.DeleteFunc(slices.Clone(r.blueprint.Leaves), func(leaf *spec.Leaf) bool { return leaf.Authority != r.Authority.Authority })
	steps, errs, err := r.decide(own, rules)
	if err = cmp.Or(append(errs, err)...); err != nil {
		return err
	}
	for _, step := range steps {
		// A plugin cannot sign for a key that is elsewhere without that host's request.
		canSign := reissue && (!r.IsPlugin || step.Key != plan.RemoteKey || step.CSR != nil)
		if step.Signs() && (!canSign || !needsNewCA(step)) {
			step.Postpone()
		}
		if !step.Changes() {
			continue
		}
		if obstacle := r.checkReplaceable(step.Leaf.Cert); obstacle != nil {
			r.passOver(step, obstacle)
		}
	}
	r.steps = steps
	return nil
}
