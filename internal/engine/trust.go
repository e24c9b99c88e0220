package engine

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
)

// trust is an authority within one job.
type trust struct {
	*authority.Authority
	source   *authority.Source
	rotation *state.Rotation
	planning plan.CA
	create   bool                // this job makes the CA
	rewrite  bool                // this job writes the CA file
	before   []*x509.Certificate // what the CA file held
	keyPEM   []byte              // of a CA that this job makes
}

// loadTrust reads the blueprint's authorities and, if the job may sign, finds their signers.
func (j *job) loadTrust(open bool) error {
	j.trust = map[*spec.Authority]*trust{}
	var loaded []*authority.Authority
	for _, place := range j.blueprint.Authorities {
		source, err := j.sourceFor(place, j.blueprint.Authorities)
		if err != nil {
			return err
		}
		ca, err := authority.Load(j.dir, place, source)
		if err == nil && open {
			err = ca.Open(j.ctx, j.dir, source, false)
		}
		if err != nil {
			return err
		}
		t := j.newTrust(ca, source)
		if err := j.receiveTrust(t); err != nil {
			return err
		}
		j.trust[place], loaded = t, append(loaded, ca)
		j.preparePlanning(t)
		j.noteTrustEncoding(t)
	}
	if err := j.checkKeysDiffer(loaded); err != nil {
		return err
	}
	if j.goal == plan.MakeRequests && !slices.ContainsFunc(loaded, (*authority.Authority).Exists) {
		return nil // requests need no CA
	}
	return j.checkPins(loaded)
}

func (j *job) newTrust(ca *authority.Authority, source *authority.Source) *trust {
	if !ca.Stored {
		delete(j.state.Rotations, ca.Cert) // of a CA whose files were all removed
	} else if j.state.Rotations[ca.Cert] == nil && j.hasPending {
		j.recoverRotation(ca)
	}
	return &trust{Authority: ca, source: source, rotation: j.state.Rotations[ca.Cert], rewrite: !ca.Stored && ca.Exists(), before: ca.Trusted}
}

// recoverRotation tells from a trusted CA's waiting key that a rotation has started, though the state is lost.
func (j *job) recoverRotation(ca *authority.Authority) {
	if successor := pki.Latest(ca.Trusted, j.hasKeyIn(ca.PendingKey())); successor != nil {
		only := []string{pki.Fingerprint(successor)}
		j.state.Rotations[ca.Cert] = &state.Rotation{Signer: only[0], New: only, Added: only}
	}
}

// hasKeyIn returns a test of whether a certificate is for the key in a file.
func (r *run) hasKeyIn(file string) func(*x509.Certificate) bool {
	public := r.publicKeyIn(file)
	return func(cert *x509.Certificate) bool { return pki.SameKey(public, cert.PublicKey) }
}

func (j *job) checkKeysDiffer(loaded []*authority.Authority) error {
	for i, ca := range loaded {
		for _, other := range loaded[:i] {
			// What an existing directory has is not this job's to refuse.
			if ca.Exists() && other.Exists() && (!ca.Stored || !other.Stored) && pki.SameKey(ca.Current().PublicKey, other.Current().PublicKey) {
				return fault.Errorf("the CAs %s and %s would share a key, so that each one's clients could pose as the other's", other.Name, ca.Name).
					Hint("give each its own, as in --ca-key %s=FILE or --signer-option %s=mount=PATH", ca.Name, ca.Name)
			}
		}
	}
	return nil
}

func (j *job) preparePlanning(t *trust) {
	serials, keys := map[string]bool{}, map[string]bool{}
	if t.CRL != nil {
		for _, entry := range t.CRL.RevokedCertificateEntries {
			serials[entry.SerialNumber.Text(16)] = true
		}
	}
	for _, issue := range j.state.Revoked {
		keys[issue.Key] = true
	}
	// The old CA may share a root with the new one, so only the latter's own signature counts.
	var successor []*x509.Certificate
	if t.rotation != nil && t.rotation.Switched {
		successor = t.successorBundle()
	}
	t.planning = plan.CA{
		Trusted:   t.Trusted,
		CanSign:   t.Signer != nil || t.Locked || !t.Exists(),
		NotAfter:  t.NotAfter(),
		IsRevoked: func(issue state.Issue) bool { return serials[issue.Serial] || keys[issue.Key] },
		IsRetired: func(chain []*x509.Certificate) bool {
			return len(successor) > 0 && pki.Issuers(chain, successor) == nil
		},
		Owner: func(keyID string) (string, bool) {
			file := j.issued().owners[keyID]
			return file, file != "" && j.dir.Exists(file)
		},
	}
}

// successorBundle holds just the CA that a rotation moves to.
func (t *trust) successorBundle() []*x509.Certificate {
	return withFingerprints(t.Trusted, t.rotation.Signer)
}

func withFingerprints(certs []*x509.Certificate, fingerprints ...string) []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(certs), func(cert *x509.Certificate) bool { return !slices.Contains(fingerprints, pki.Fingerprint(cert)) })
}

// requireSigner makes sure, before anything is written, that the CA can sign for the steps.
func (j *job) requireSigner(t *trust, steps []*plan.Step) error {
	if !t.Exists() {
		t.create = true
		return j.requireAllMembers()
	}
	if t.Locked && j.DryRun {
		return nil
	}
	if err := j.unlock(t); err != nil {
		return err
	}
	if t.Signer == nil {
		return j.noSigner(t, steps)
	}
	if err := t.CheckUsable(j.now()); err != nil || !t.Constrains() {
		return err
	}
	var faults fault.List
	for _, step := range steps {
		if err := t.CheckPermits(step.Names(), step.Leaf.Usages); err != nil {
			faults.Add(fmt.Errorf("%s: %w", step.Leaf.Name(), err))
		}
	}
	return faults.Err()
}

// unlock asks for a passphrase if one is needed, and refuses a signer that a rotation does not allow now.
func (j *job) unlock(t *trust) error {
	if t.Locked {
		if err := t.Open(j.ctx, j.dir, t.source, true); err != nil {
			return err
		}
	}
	if t.Signer == nil || t.rotation == nil {
		return nil
	}
	switch isNew := pki.Fingerprint(t.Current()) == t.rotation.Signer; {
	case isNew && !t.rotation.Switched:
		return fault.Errorf("not every host may trust the new CA yet").Hint("sign with the old CA, or run sanmint ca rotate switch first")
	case !isNew && t.rotation.Switched:
		return fault.Errorf("the rotation has switched to the CA %s, and this is another", t.rotation.Signer).
			Hint("give the new CA's --ca-key or --signer")
	}
	return nil
}

func (j *job) noSigner(t *trust, steps []*plan.Step) error {
	hint := "give it with --ca-key or --signer; or run sanmint csr here, sanmint sign where the CA lives, and copy the certificates back"
	if j.goal != plan.Certify {
		hint = "give it with --ca-key or --signer, or run this where the CA lives"
	}
	what := "this"
	if len(steps) > 0 {
		what = steps[0].Leaf.Name()
		if len(steps[0].Reasons) > 0 {
			what += " (" + steps[0].Reasons[0].Text + ")"
		}
		if len(steps) > 1 {
			what += fmt.Sprintf(" and %d more", len(steps)-1)
		}
	}
	problem := fault.Errorf("%s must be signed, but the key of %s is not here", what, j.dir.Path(t.Cert)).Hint("%s", hint)
	if j.DryRun && j.goal == plan.Certify && !j.Ship {
		j.warn("%v", problem)
		return nil
	}
	return problem
}

func (j *job) anyTrusts(chain []*x509.Certificate) bool {
	for _, t := range j.trust {
		if authority.Overlap(chain, t.Trusted) || pki.TrustedIssuer(chain, t.Trusted) != nil {
			return true
		}
	}
	return false
}

func (j *job) keyTypeOr(preferred pki.KeyType) pki.KeyType {
	return cmp.Or(pki.KeyType(j.Options.Text(option.KeyType)), preferred, j.defaultKeyType)
}
