package engine

import (
	"crypto/x509"
	"slices"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
)

// stageRequest stages a CSR and, if it is new, its key. A key that would replace a certified one, or
// that has no file of its own, waits in the pending directory.
func (j *job) stageRequest(tx *store.Transaction, d *draft) error {
	der, err := d.Spec(d.public).CSR(d.key)
	if err != nil {
		return err
	}
	var changes []store.Change
	if d.Key == plan.NewKey {
		place := d.Leaf.Key
		if d.InService || d.Leaf.Kubeconfig != nil {
			place = d.Leaf.PendingKey()
		}
		if changes, err = j.archived(place); err != nil {
			return err
		}
		changes = append(changes, store.Change{Name: place, Data: d.keyPEM, Class: store.Secret})
	}
	request := pki.EncodeRequest(der)
	j.remember(d, nil, plan.Outcome{PEM: request})
	return tx.Put(append(changes, store.Change{Name: d.Leaf.CSR(), Data: request})...)
}

// stageCertificate stages a verified chain so that it and its key are renamed back to back. For an
// Update there is no chain.
func (j *job) stageCertificate(tx *store.Transaction, d *draft, chain []*x509.Certificate, result plan.Outcome) (err error) {
	leaf := d.Leaf
	result.PEM = pki.EncodeCertificates(chain...)
	var changes []store.Change
	replacesKey := d.Key == plan.NewKey || d.Key == plan.PendingKey
	if replacesKey {
		if changes, err = j.archived(leaf.Key); err != nil {
			return err
		}
	}
	hadKey := len(changes) > 0
	switch {
	case leaf.Kubeconfig != nil:
		data, err := j.kubeconfigFor(d, result.PEM)
		if err != nil {
			return err
		}
		changes = append(changes, store.Change{Name: leaf.Cert, Data: data, Class: store.Secret})
	case replacesKey:
		changes = append(changes, store.Change{Name: leaf.Key, Data: d.keyPEM, Class: store.Secret})
		fallthrough
	default:
		changes = append(changes, store.Change{Name: leaf.Cert, Data: result.PEM})
	}
	if d.Key == plan.NewKey && hadKey && j.dir.Exists(leaf.CSR()) && j.dir.Writable(leaf.CSR()) == nil {
		changes = append(changes, store.Change{Name: leaf.CSR(), Remove: true}) // it is for the old key
	}
	if d.Key == plan.PendingKey {
		changes = append(changes, store.Change{Name: leaf.PendingKey(), Remove: true})
	}
	if d.Action == plan.Install && j.dir.Exists(leaf.Arrival()) {
		changes = append(changes, store.Change{Name: leaf.Arrival(), Remove: true})
	}
	// A plugin signs a remote key only from its request, so the one that a host sent is kept.
	if shipped := j.Incoming[leaf.Host].Files[leaf.CSR()]; shipped != nil && j.goal == plan.SignRequests && d.CSR != nil {
		changes = append(changes, store.Change{Name: leaf.CSR(), Data: pki.EncodeRequest(d.CSR)})
	}
	if chain != nil {
		result.NotAfter = chain[0].NotAfter.Unix()
		j.remember(d, chain[0], result)
	}
	return tx.Put(changes...)
}

// remember records a finished step in the state. For a request there is no certificate.
func (j *job) remember(d *draft, cert *x509.Certificate, result plan.Outcome) {
	record := d.Record(j.withShippedOrigins(d.Leaf, j.state.Record(d.Leaf.Cert)), j.blueprint.Profile)
	if cert != nil {
		issues := []state.Issue{state.IssueOf(cert)}
		if d.Current != nil && d.Current.Own {
			issues = slices.Insert(issues, 0, d.Current.Issue)
		}
		record.Remember(j.now(), issues...)
		if !d.Leaf.AsFound || (d.Current != nil && !d.Current.Adopted) {
			record.Planned = issues[len(issues)-1].Serial
		}
		if record.Days = 0; result.Clipped || result.Shorter {
			record.Days = d.Days
		}
		if !d.Leaf.AsFound {
			record.Advertised = d.Leaf.Advertised
		}
	}
	j.state.SetRecord(d.Leaf.Cert, &record)
	if !j.Ship {
		result.PEM = nil
	}
	d.Outcome = result
}
