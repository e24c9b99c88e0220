package engine

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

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
	if r.rotation == nil && next.Signer == nil {
		next.AssumeChain()
	}
	if r.rotation != nil && next.Signer != nil && pki.Fingerprint(next.Current()) != r.rotation.Signer {
		return nil, fault.Errorf("the rotation that is under way is to the CA %s, and this is another", r.rotation.Signer).
			Hint("give the options that start was given; before switch, %s undoes it", r.command("abort"))
	}
	return next, next.CheckUsable(r.now())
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
	for _, other := range r.others() {
		if chain, _ := r.readChain(other.Cert); chain != nil && pki.SameKey(chain[0].PublicKey, next.Current().PublicKey) {
			return nil, fault.Errorf("the new CA would share its key with %s", other.Name).Hint("give each CA its own")
		}
	}
	if authority.Overlap(next.Trusted, r.Trusted) || pki.TrustedIssuer(r.Trusted, next.Trusted) != nil {
		r.warn("the old CA is under a root that stays trusted, so its certificates will go on working; " +
			"to shut them out, abort and give --ca-cert only the new intermediate")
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

// swapKeys archives the old CA's key wherever it is, and puts the new one, if it is ours, in its place.
func (r rotator) swapKeys() error {
	pending, err := r.read(r.PendingKey())
	if err != nil {
		return err
	}
	isOurs := slices.ContainsFunc(r.successorBundle(), r.hasKeyIn(r.PendingKey()))
	keys := []string{r.Key}
	for _, mirror := range r.Mirrors {
		if key := r.keyOf(mirror); r.dir.Exists(key) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if !isOurs {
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
	if isOurs {
		r.changes = append(r.changes, store.Change{Name: r.PendingKey(), Remove: true})
	}
	return nil
}
