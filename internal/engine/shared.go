package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/pkg/opensslconf"
)

const opensslConf = "openssl.conf"

// sharedKey is a key pair, and what its files should hold. Both are nil for one that has to be made.
type sharedKey struct {
	spec.KeyPair
	key, public []byte
	writePublic bool
}

func (k *sharedKey) changes() bool { return k.key == nil || k.writePublic }

// planSharedFiles plans the files that belong to no leaf: openssl.conf, key pairs, and copies for the hosts' trees.
func (j *job) planSharedFiles() error {
	if j.goal == plan.MakeRequests {
		return j.planConfiguration()
	}
	if j.goal == plan.Accept || len(j.blueprint.Leaves) == 0 {
		return nil
	}
	var faults fault.List
	if j.goal == plan.Certify {
		for _, pair := range j.blueprint.KeyPairs {
			// A worker's run has no use for the control plane's key.
			if !j.mayHaveTwin() || slices.ContainsFunc(j.blueprint.Copies, func(c spec.Copy) bool { return c.From == pair.Key || c.From == pair.Public }) {
				faults.Add(j.planKeyPair(pair))
			}
		}
	}
	if faults.Err() != nil {
		return faults.Err()
	}
	contents := map[string][]byte{}
	for _, copied := range j.blueprint.Copies {
		wanted, known := contents[copied.From]
		if !known {
			var err error
			wanted, err = j.sharedContent(copied.From)
			contents[copied.From] = wanted
			faults.Add(err)
		}
		present, err := j.read(copied.To)
		faults.Add(err)
		// Signing needs no key but the CA's, and hands out none.
		if isTrust := j.trustAt(copied.From) != nil; (isTrust || j.goal == plan.Certify) && (wanted == nil || !bytes.Equal(present, wanted)) {
			j.copies = append(j.copies, copied)
			j.report.file(copied.To, present != nil)
		}
	}
	return faults.Err()
}

func (j *job) planConfiguration() error {
	present, err := j.read(opensslConf)
	// The file holds all members' names, which a run on some of the hosts does not know.
	isPart := j.limited != nil || j.Options.On(option.Partial)
	if err != nil || (isPart && (present != nil || j.Ship)) || j.leavesMembersOut() || len(j.blueprint.Leaves) == 0 {
		return err
	}
	text, err := opensslconf.Render(sharedConfig(j.blueprint.Leaves))
	if err == nil && !bytes.Equal(text, present) {
		j.changes = append(j.changes, store.Change{Name: opensslConf, Data: text})
		j.report.file(opensslConf, present != nil)
	}
	return err
}

func (j *job) planKeyPair(pair spec.KeyPair) error {
	shared := &sharedKey{KeyPair: pair}
	j.keyPairs = append(j.keyPairs, shared)
	var errs [2]error
	var present []byte
	shared.key, errs[0] = j.readPlain(pair.Key, store.Secret)
	present, errs[1] = j.readPlain(pair.Public, store.Public)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if shared.key == nil {
		for _, file := range j.listing {
			if pattern, _, _ := j.blueprint.Layout.Match(file); file == pair.Public || pattern.From == pair.Key || pattern.From == pair.Public {
				return fault.Errorf("%s is there, but %s is not", j.dir.Path(file), j.dir.Path(pair.Key)).
					Hint("copy the key back from a control-plane host; a new one would void every token that it signed")
			}
		}
		if j.mayHaveTwin() {
			return fault.Errorf("%s is not here, and this run sees only some of the hosts that must share it", j.dir.Path(pair.Key)).
				Hint("copy it from the directory that has it; to make it, run once for all hosts")
		}
		j.report.file(pair.Key, false)
		j.report.file(pair.Public, false)
		return nil
	}
	public, err := publicHalf(shared.key)
	if err != nil {
		return fault.Errorf("%s: %w", j.dir.Path(pair.Key), err).Hint("copy it back from a control-plane host")
	}
	// A public file that is there may list several keys, as it does while one replaces another.
	if shared.public = present; present == nil {
		shared.writePublic = true
		j.report.file(pair.Public, false)
		shared.public, err = pki.EncodePublicKey(public)
	}
	return err
}

func (j *job) leavesMembersOut() bool {
	return slices.ContainsFunc(j.blueprint.Members, func(host string) bool { return !j.selected(host) })
}

// mayHaveTwin reports whether another directory may serve the same cluster: this run leaves members
// out, under CAs that it does not make itself.
func (j *job) mayHaveTwin() bool {
	leavesOut := j.Options.On(option.Partial) || j.leavesMembersOut()
	return leavesOut && !slices.ContainsFunc(j.blueprint.Authorities, func(place *spec.Authority) bool { return !j.trust[place].Exists() })
}

func (j *job) trustAt(file string) *trust {
	for _, t := range j.trust {
		if t.Cert == file {
			return t
		}
	}
	return nil
}

// sharedContent returns what a copy's source holds after this job, or nil while that is yet to be made.
func (j *job) sharedContent(file string) ([]byte, error) {
	for _, pair := range j.keyPairs {
		switch file {
		case pair.Key:
			return pair.key, nil
		case pair.Public:
			return pair.public, nil
		}
	}
	for _, t := range j.trust {
		switch {
		case file == t.Cert:
			return pki.EncodeCertificates(t.Trusted...), nil
		case file != t.Key:
		case !t.Stored && !t.source.IsExternal():
			return t.keyPEM, nil
		case !j.dir.Exists(t.Key):
			return nil, fault.Errorf("--copy-ca-keys: the key of %s is not in the directory", t.Name).
				Hint("a key that a flag or a signer gives is never copied; leave the option out")
		}
	}
	return j.readPlain(file, store.OwnerOnly)
}

func (j *job) stageSharedFiles(tx *store.Transaction) error {
	changes := slices.Clone(j.changes)
	for _, pair := range j.keyPairs {
		if pair.key == nil {
			if err := j.makeKeyPair(pair); err != nil {
				return err
			}
			changes = append(changes, store.Change{Name: pair.Key, Data: pair.key, Class: store.Secret})
		}
		if pair.writePublic {
			changes = append(changes, store.Change{Name: pair.Public, Data: pair.public})
		}
	}
	for _, copied := range j.copies {
		data, err := j.sharedContent(copied.From)
		if err != nil {
			return err
		}
		change := store.Change{Name: copied.To, Data: data}
		if copied.Secret {
			replaced, err := j.archived(copied.To)
			if err != nil {
				return err
			}
			changes, change.Class = append(changes, replaced...), store.OwnerOnly
		}
		changes = append(changes, change)
	}
	return tx.Put(changes...)
}

func (j *job) makeKeyPair(pair *sharedKey) error {
	keyType := j.keyTypeOr(pair.Type)
	if keyType == "ed25519" {
		keyType = pki.DefaultKeyType // Kubernetes signs tokens with RSA and ECDSA only
	}
	key, err := pki.GenerateKeyContext(j.ctx, keyType)
	if err != nil {
		return err
	}
	var errs [2]error
	pair.writePublic = true
	pair.key, errs[0] = pki.EncodeKey(key)
	pair.public, errs[1] = pki.EncodePublicKey(key.Public())
	return errors.Join(errs[:]...)
}
