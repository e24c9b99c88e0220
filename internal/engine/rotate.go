package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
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
	"github.com/sanmint/sanmint/internal/store"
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
	steps := map[string]func(rotator) error{"start": rotator.start, "switch": rotator.switchOver, "finish": rotator.finish, "status": rotator.status}
	if len(r.Args) == 0 || len(r.Args) > 2 || steps[r.Args[0]] == nil {
		return nil, fault.Usagef("a rotation takes one step").Hint("give start, switch, finish or status, and the CA's name where there are several")
	}
	r.DryRun = r.DryRun || r.Args[0] == "status"
	return r.perform(plan.Certify, func(j *job) error {
		if err := j.scan(); err != nil {
			return err
		}
		places, err := j.placesToRotate()
		if err != nil {
			return err
		}
		all := j.blueprint.Authorities
		j.blueprint.Authorities, j.trust = places, map[*spec.Authority]*trust{}
		j.blueprint.Leaves = slices.DeleteFunc(j.blueprint.Leaves, func(leaf *spec.Leaf) bool { return !slices.Contains(places, leaf.Authority) })
		for _, place := range places {
			t := &trust{rotation: j.state.Rotations[place.Cert]}
			if t.Authority, err = authority.Load(j.dir, place, &authority.Source{}); err != nil {
				return err
			}
			if !t.Stored {
				return fault.Errorf("there is no CA in %s", j.dir.Root).Hint("copy %s back from any member", place.Cert)
			}
			t.before = t.Trusted
			if t.source, err = j.sourceFor(place, places); err != nil {
				return err
			}
			j.trust[place], j.otherAuthorities = t, slices.DeleteFunc(slices.Clone(all), func(other *spec.Authority) bool { return other == place })
			if err := steps[r.Args[0]](rotator{j, t}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j *job) placesToRotate() ([]*spec.Authority, error) {
	all := j.blueprint.Authorities
	if len(j.Args) == 1 && (len(all) == 1 || j.Args[0] == "status") {
		return all, nil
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

func rotationStep(rotation *state.Rotation) string {
	if rotation.Switched {
		return "switched"
	}
	return "started"
}

func (r rotator) command(step string) string {
	words := []string{"sanmint", "ca", "rotate", step, "-d", r.dir.Root}
	if len(r.otherAuthorities) > 0 {
		words = append(words, r.Name)
	}
	if step == "switch" {
		words = append(words, r.flags(option.CACert, option.CAKey, option.CAPassphraseFile, option.Signer, option.SignerOption, option.SignerSHA256)...)
	}
	return finding.Command(words...)
}

func (r rotator) status() error {
	switch {
	case r.rotation == nil:
		r.report.next("%s: no rotation is under way", r.Cert)
	case !r.rotation.Switched:
		r.report.next("copy %s, which trusts both CAs, to every host", r.dir.Path(r.Cert))
		r.report.next(restartForTrust)
		r.report.next("then run: %s", r.command("switch"))
	default:
		r.report.next("copy the new certificates and %s to their hosts; etcd needs no restart for them", r.dir.Path(r.Cert))
		r.report.next("once every host has its own, run: %s", r.command("finish"))
	}
	return nil
}

// successor opens the new CA that the options name.
func (r rotator) successor() (*authority.Authority, error) {
	next := &authority.Authority{Authority: &spec.Authority{Name: r.Name, Cert: r.Cert, Key: r.PendingKey()}}
	given, err := r.source.Certificates()
	if err != nil {
		return nil, err
	}
	if next.Trusted = given; r.rotation != nil {
		next.Trusted = r.Trusted
		if r.rotation.Switched {
			next.Key = r.Key
		}
	}
	if err := next.Open(r.ctx, r.dir, r.source, true); err != nil {
		return nil, err
	}
	if r.rotation != nil && next.Signer != nil && pki.Fingerprint(next.Current()) != r.rotation.Signer {
		return nil, fault.Errorf("the rotation that is under way is to the CA %s, and this is another", r.rotation.Signer).
			Hint("give the options that start was given, and finish that rotation first")
	}
	return next, next.CheckUsable(r.now())
}

func (r rotator) start() error {
	if r.rotation != nil && r.rotation.Switched {
		return fault.Errorf("the rotation of %s has switched already", r.Cert).Hint("end it first: %s", r.command("finish"))
	}
	if r.rotation != nil {
		_, err := r.successor()
		return cmp.Or(err, r.status())
	}
	next, err := r.chooseSuccessor()
	if err != nil {
		return err
	}
	r.rotation = &state.Rotation{Signer: pki.Fingerprint(next.Current())}
	for _, cert := range next.Trusted {
		r.rotation.New = append(r.rotation.New, pki.Fingerprint(cert))
	}
	r.state.Rotations[r.Cert] = r.rotation
	added := slices.DeleteFunc(slices.Clone(next.Trusted), func(cert *x509.Certificate) bool { return slices.ContainsFunc(r.Trusted, cert.Equal) })
	return cmp.Or(r.setTrusted(slices.Concat(r.Trusted, added), false), r.status())
}

func (r rotator) chooseSuccessor() (*authority.Authority, error) {
	if !r.source.IsExternal() {
		return r.makeSuccessor()
	}
	next, err := r.successor()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.Trusted, next.Current().Equal) {
		return nil, fault.Errorf("%s has this CA already", r.dir.Path(r.Cert)).Hint("name the new CA, or name none to have one made")
	}
	for _, other := range r.otherAuthorities {
		if chain, _ := r.readChain(other.Cert); chain != nil && pki.SameKey(chain[0].PublicKey, next.Current().PublicKey) {
			return nil, fault.Errorf("the new CA would share its key with %s", other.Name).Hint("give each CA its own")
		}
	}
	return next, nil
}

// makeSuccessor makes a CA like the old one. A serial number in its subject lets every verifier tell them apart.
func (r rotator) makeSuccessor() (*authority.Authority, error) {
	old := r.Current()
	keyType := pki.TypeOf(old.PublicKey)
	if keyType.IsWeak() {
		keyType = ""
	}
	subject := pkix.Name{CommonName: old.Subject.CommonName, Organization: old.Subject.Organization, SerialNumber: r.now().UTC().Format("20060102150405")}
	days := cmp.Or(r.Options.Number(option.CADays), max(defaultCADays, pki.Days(old.NotBefore, old.NotAfter)))
	key, cert, err := r.newCA(subject, r.keyTypeOr(keyType), days)
	if err != nil {
		return nil, err
	}
	keyPEM, err := pki.EncodeKey(key)
	if err != nil {
		return nil, err
	}
	if r.changes, err = r.archived(r.PendingKey()); err != nil {
		return nil, err
	}
	r.changes = append(r.changes, store.Change{Name: r.PendingKey(), Data: keyPEM, Class: store.OwnerOnly})
	return &authority.Authority{Trusted: []*x509.Certificate{cert}}, nil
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
	ordered := slices.Clone(r.Trusted)
	rank := func(cert *x509.Certificate) bool { return pki.Fingerprint(cert) != r.rotation.Signer }
	ordered = append(slices.DeleteFunc(slices.Clone(ordered), rank), slices.DeleteFunc(ordered, func(c *x509.Certificate) bool { return !rank(c) })...)
	if err := r.setTrusted(ordered, next.Signer != nil); err != nil {
		return err
	}
	if due := r.stepsOf(r.trust); len(due) > 0 {
		err = r.requireSigner(r.trust, due)
	}
	return cmp.Or(err, r.status())
}

// swapKeys archives the old CA's key wherever it is, and puts the new one, if it is ours, in its place.
func (r rotator) swapKeys() error {
	pending, err := r.read(r.PendingKey())
	if err != nil {
		return err
	}
	keys := []string{r.Key}
	for _, mirror := range r.Mirrors {
		if key := r.keyOf(mirror); r.dir.Exists(key) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if pending == nil || r.source.IsExternal() {
			err = r.retire(key)
		} else {
			var old []store.Change
			old, err = r.archived(key)
			r.changes = append(append(r.changes, old...), store.Change{Name: key, Data: pending, Class: store.OwnerOnly})
		}
		if err != nil {
			return err
		}
	}
	if pending != nil && !r.source.IsExternal() {
		r.changes = append(r.changes, store.Change{Name: r.PendingKey(), Remove: true})
	}
	return nil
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
			Hint("reissue them with %s or from their hosts' requests, or prune their hosts", r.command("switch"))
	}
	old, err := r.archived(r.Cert)
	r.changes = append(r.changes, old...)
	remaining := slices.DeleteFunc(slices.Clone(r.Trusted), r.isRetired)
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
func needsNewCA(step *plan.Step) bool {
	has := func(rule string) bool {
		return slices.ContainsFunc(step.Reasons, func(reason plan.Reason) bool { return reason.Rule == rule })
	}
	return has(plan.Retired) && !has(plan.Revoked)
}

// setTrusted plans a new content for the CA file and for the kubeconfigs that embed it. With reissue,
// it also plans new certificates for those under the old CA. A rotation changes nothing else.
func (r rotator) setTrusted(certs []*x509.Certificate, reissue bool) error {
	r.rewrite, r.Trusted = r.rewrite || !sameCertificates(certs, r.Trusted), certs
	r.preparePlanning(r.trust)
	rules := r.rules()
	rules.KeyType = "" // that option is for the new CA
	steps, errs, err := r.decide(r.blueprint.Leaves, rules)
	if err = cmp.Or(append(errs, err)...); err != nil {
		return err
	}
	for _, step := range steps {
		// A plugin cannot sign for a key that is elsewhere without that host's request.
		canSign := reissue && (!r.IsPlugin || step.Key != plan.RemoteKey || step.CSR != nil)
		if step.Signs() && (!canSign || !needsNewCA(step)) {
			step.Postpone()
		}
	}
	r.steps = steps
	return nil
}
