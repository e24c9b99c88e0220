package engine

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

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

// valuesFor returns the values of a CA option that apply to one of the authorities.
// A value that starts with no CA's name applies to all, where shared allows that.
func (r *run) valuesFor(given *option.Option, name string, all []*spec.Authority, shared bool) ([]string, error) {
	names := make([]string, len(all))
	for i, place := range all {
		names[i] = place.Name
	}
	var general, own []string
	for _, value := range r.Options.List(given) {
		target, rest, found := strings.Cut(value, "=")
		// With one CA, ca=FILE among a signer's options is the signer's own.
		switch named := found && slices.Contains(names, target) && (given != option.SignerOption || strings.Contains(rest, "=")); {
		case named && target == name:
			own = append(own, rest)
		case named:
		case len(all) > 1 && !shared:
			return nil, fault.Usagef("%s %q does not say which CA it is for", r.Options.Source(given), value).
				Hint("write NAME=%s, where NAME is one of %s", value, strings.Join(names, ", "))
		default:
			general = append(general, value)
		}
	}
	return append(general, own...), nil
}

// sourceFor returns what the options say about one CA.
func (r *run) sourceFor(place *spec.Authority, all []*spec.Authority) (*authority.Source, error) {
	if source := r.sources[place.Cert]; source != nil {
		return source, nil
	}
	var faults fault.List
	last := func(given *option.Option, shared bool) string {
		values, err := r.valuesFor(given, place.Name, all, shared)
		if faults.Add(err); len(values) > 1 && !shared {
			faults.Add(fault.Usagef("%s is given twice for one CA", given.Flag()).Hint("put a chain or a bundle in one file"))
		}
		if len(values) == 0 {
			return ""
		}
		return values[len(values)-1]
	}
	source := &authority.Source{
		CertFile:          last(option.CACert, false),
		KeyFile:           last(option.CAKey, false),
		PassphraseFile:    r.Options.Text(option.CAPassphraseFile),
		VaultPasswordFile: r.Options.Text(option.VaultPasswordFile),
		Prompt:            r.Prompt,
	}
	source.Plugin.Name, source.Plugin.SHA256 = last(option.Signer, true), last(option.SignerSHA256, true)
	source.Plugin.Timeout = time.Duration(r.Options.Number(option.SignerTimeout)) * time.Second
	source.Plugin.Options = map[string]string{}
	settings, _ := r.valuesFor(option.SignerOption, place.Name, all, true)
	for _, setting := range settings {
		key, value, found := strings.Cut(setting, "=")
		if source.Plugin.Options[key] = value; !found || !r.Options.IsSet(option.Signer) {
			faults.Add(fault.Usagef("--signer-option takes KEY=VALUE, and goes with --signer").Hint("for example: --signer vault --signer-option mount=pki"))
		}
	}
	if source.KeyFile != "" && source.Plugin.Name != "" {
		faults.Add(fault.Usagef("both --ca-key and --signer were given for one CA").Hint("give one or the other"))
	}
	if r.sources == nil {
		r.sources = map[string]*authority.Source{}
	}
	r.sources[place.Cert] = source
	return source, faults.Err()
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
		t := &trust{Authority: ca, source: source, rotation: j.state.Rotations[place.Cert], rewrite: !ca.Stored && ca.Exists(), before: ca.Trusted}
		if err := j.receiveTrust(t); err != nil {
			return err
		}
		j.trust[place], loaded = t, append(loaded, ca)
		j.preparePlanning(t)
	}
	if err := j.checkKeysDiffer(loaded); err != nil {
		return err
	}
	var pins []string
	for pin := range strings.FieldsFuncSeq(strings.Join(j.Options.List(option.CAFingerprint), ","), func(r rune) bool { return r == ',' }) {
		pins = append(pins, pin[strings.LastIndex(pin, "=")+1:]) // whether a CA's name or openssl's label comes first
	}
	if j.goal == plan.MakeRequests && !slices.ContainsFunc(loaded, (*authority.Authority).Exists) {
		return nil // requests need no CA
	}
	return authority.CheckPins(loaded, pins, j.Options.Source(option.CAFingerprint))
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
	t.planning = plan.CA{
		Trusted:   t.Trusted,
		CanSign:   t.Signer != nil || t.Locked || !t.Exists(),
		NotAfter:  t.NotAfter(),
		IsRevoked: func(issue state.Issue) bool { return serials[issue.Serial] || keys[issue.Key] },
		IsRetired: t.isRetired,
	}
}

func (t *trust) isRetired(issuer *x509.Certificate) bool {
	return t.rotation != nil && t.rotation.Switched && !slices.Contains(t.rotation.New, pki.Fingerprint(issuer))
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

// guardAgainstSecondCA refuses to start trusting a CA where certificates from another exist.
func (j *job) guardAgainstSecondCA(t *trust) error {
	if t.Stored || (!t.create && !t.rewrite) {
		return nil
	}
	for _, file := range j.listing {
		// With several CAs, a file of a known kind speaks only for its own.
		if pattern, _, known := j.blueprint.Layout.Match(file); known && len(j.trust) > 1 &&
			((pattern.Kind != nil && pattern.Kind.Authority != t.Authority.Authority) || (pattern.Kind == nil && pattern.From != t.Cert)) {
			continue
		}
		if !mayHoldCertificate(file) || slices.ContainsFunc(j.blueprint.Authorities, func(other *spec.Authority) bool { return other.Cert == file }) {
			continue
		}
		chain, err := j.readChain(file)
		_, _, known := j.blueprint.Layout.Match(file)
		damaged := err != nil && known && !j.holdsKey(file) && !t.Exists()
		if damaged || (chain != nil && !j.anyTrusts(chain)) {
			return fault.Errorf("%s is there, but its CA, %s, is not", j.dir.Path(file), j.dir.Path(t.Cert)).
				Hint("copy %s back from any member or a backup; for a new cluster, use an empty directory", path.Base(t.Cert))
		}
	}
	return nil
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
