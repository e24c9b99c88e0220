package plan

import (
	"cmp"
	"crypto"
	"crypto/x509"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/state"
)

// chooseKey picks the key to certify. A key is replaced only when the user said so, or it was revoked.
func (d *decision) chooseKey() error {
	if d.Goal == SignRequests {
		return d.chooseRequestedKey()
	}
	held := d.held
	if held.KeyErr != nil && !d.Rekey && d.Leaf.AsFound && d.cert != nil {
		d.because(Unreadable, "cannot use %s: %v", d.Leaf.Key, held.KeyErr) // which signing does not need
	} else if held.KeyErr != nil && !d.Rekey {
		return fault.Errorf("%s: cannot use the key: %w", d.Leaf.Key, held.KeyErr).
			Hint("restore the file, or give --rekey for a new key; the old file then goes to the archive")
	}
	// A job without an inventory, or one that cannot sign, leaves a waiting key to the run that asked for it.
	takesPending := d.Goal == MakeRequests || (d.Goal == Certify && d.ca.CanSign && !d.Leaf.AsFound)
	switch {
	case held.PendingKey != nil && takesPending && d.objection(held.PendingKey) == nil:
		d.use(PendingKey, held.PendingKey)
		if d.Goal == Certify {
			d.because(Routine, "a new key is waiting")
		}
	case held.Key != nil:
		d.keepOrReplace(LiveKey, held.Key)
	case d.cert != nil && d.keyIsElsewhere():
		if objection := d.objection(d.cert.PublicKey); objection != nil && !d.Rekey {
			d.Action, d.Key = Skip, RemoteKey
			d.because(objection.Rule, "%s; only its host can make a new key", objection.Text)
			return nil
		}
		d.keepOrReplace(RemoteKey, d.cert.PublicKey)
	default:
		d.Key, d.Step.KeyType = NewKey, cmp.Or(d.Rules.KeyType, d.Leaf.KeyType)
		if d.cert != nil {
			d.replace(d.cert.PublicKey)
			d.because(KeyMissing, "%s is missing or unusable", d.Leaf.Key)
		}
	}
	return nil
}

func (d *decision) keyIsElsewhere() bool {
	return d.Leaf.AsFound || (d.held.KeyErr == nil && d.Goal != MakeRequests && d.held.Record.Remote)
}

func (d *decision) keepOrReplace(source KeySource, key crypto.PublicKey) {
	objection := d.objection(key)
	switch {
	case objection != nil:
		d.Reasons = append(d.Reasons, *objection)
	case d.copied && (d.InService || d.cert == nil):
		d.because(KeyMismatch, "its key is another certificate's")
	case d.Rekey:
		d.because(Routine, "a new key was asked for")
	default:
		d.use(source, key)
		return
	}
	d.replace(key)
}

// replace plans a new key, of the old one's type unless the user set another.
func (d *decision) replace(old crypto.PublicKey) {
	d.Key, d.Step.KeyType = NewKey, d.Rules.KeyType
	if oldType := pki.TypeOf(old); d.Rules.KeyType == "" && !oldType.IsWeak() {
		d.Step.KeyType = oldType
	}
}

// objection says why a key must not be certified again, or returns nil.
func (d *decision) objection(key crypto.PublicKey) *Reason {
	revokedHere := d.cert != nil && pki.SameKey(key, d.cert.PublicKey) && d.ca.IsRevoked(d.Current.Issue)
	if revokedHere || d.ca.IsRevoked(state.Issue{Key: pki.KeyIDOf(key)}) {
		return &Reason{Revoked, "its key was revoked"}
	}
	if found := pki.TypeOf(key); d.Rules.KeyType != "" && found != d.Rules.KeyType {
		return &Reason{Drift, "its key is " + string(found) + ", not " + string(d.Rules.KeyType)}
	}
	return nil
}

func (d *decision) use(source KeySource, key crypto.PublicKey) {
	d.Key = source
	d.PublicKey, _ = x509.MarshalPKIXPublicKey(key) // it was parsed from DER, so it has that form
}

func (d *decision) chooseRequestedKey() error {
	held, csr := d.held, d.Leaf.CSR()
	if held.RequestErr != nil {
		return fault.Errorf("%s: %w", csr, held.RequestErr).Hint("make it again with sanmint csr")
	}
	key := held.Request.PublicKey
	isCurrent := d.cert != nil && pki.SameKey(key, d.cert.PublicKey)
	if pki.TypeOf(key).IsWeak() && !isCurrent {
		return fault.Errorf("%s: its %s key is too weak", csr, pki.TypeOf(key)).Hint("make a new one with sanmint csr --rekey")
	}
	if objection := d.objection(key); objection != nil {
		return fault.Errorf("%s: %s", csr, objection.Text).Hint("make a new one with sanmint csr --rekey")
	}
	switch {
	case pki.SameKey(key, held.PendingKey):
		d.use(PendingKey, key)
	case pki.SameKey(key, held.Key):
		d.use(LiveKey, key)
	case held.Key == nil:
		d.use(RemoteKey, key)
	default:
		return fault.Errorf("%s is not for the key in %s", csr, d.Leaf.Key).
			Hint("make it again with sanmint csr, or move that key away if the request is the right one")
	}
	return nil
}
