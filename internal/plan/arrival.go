package plan

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/state"
)

// acceptArrival plans an Install for a certificate that was signed elsewhere: one that waits beside the
// live pair, or one that was dropped over the live certificate and belongs to the pending key.
func (d *decision) acceptArrival() (done bool, err error) {
	chain := d.held.Arrived
	if chain != nil && d.InService && chain[0].Equal(d.cert) {
		chain = nil
	}
	if chain == nil && d.cert != nil && !d.InService && pki.SameKey(d.held.PendingKey, d.cert.PublicKey) {
		chain = d.held.Chain
	}
	if chain == nil {
		if d.Goal == Accept {
			d.Gained, d.Lost = nil, nil
		}
		return d.Goal == Accept, nil
	}
	if err := d.vetArrival(chain); err != nil {
		return true, fault.Errorf("%s: the certificate that was signed elsewhere %w", d.Leaf.Name(), err).
			Hint("have %s signed again; remove %s if it is there", d.Leaf.CSR(), d.Leaf.Arrival())
	}
	d.Action, d.Arrived = Install, chain
	d.because(Waiting, "a new certificate is ready")
	return true, nil
}

func (d *decision) vetArrival(chain []*x509.Certificate) error {
	cert := chain[0]
	switch {
	case pki.SameKey(d.held.PendingKey, cert.PublicKey):
		d.use(PendingKey, cert.PublicKey)
	case pki.SameKey(d.held.Key, cert.PublicKey):
		d.use(LiveKey, cert.PublicKey)
	default:
		return errors.New("is not for a key in this directory")
	}
	switch {
	case pki.TrustedIssuer(chain, d.ca.Trusted) == nil:
		return fmt.Errorf("comes from %q, which is not in %s", cert.Issuer, d.Leaf.Authority.Cert)
	case d.ca.IsRevoked(state.IssueOf(cert)):
		return errors.New("is revoked")
	}
	if err := checkValidNow(cert, d.Now); err != nil || d.Leaf.AsFound {
		return err
	}
	// The signer may know the origins of names better, so what this run merely keeps may be gone,
	// and what it would drop may still be there.
	got, planned := certificateClaims(cert), claimsOf(d.Spec(cert.PublicKey))
	needed := claimsOf((&Step{Leaf: d.Leaf}).Spec(cert.PublicKey)).without(subjectClaims((&Step{Leaf: d.Leaf}).subject())...)
	allowed := slices.Concat(planned, claims{commonNameClaim(d.Leaf.CommonName), commonNameClaim(d.Leaf.OtherCommonName)})
	if d.inherited != nil {
		allowed = append(allowed, certificateClaims(d.cert)...)
	}
	if excess := got.without(allowed...); len(excess) > 0 {
		return fmt.Errorf("has more than the plan: %s", excess)
	}
	if missing := needed.without(got...); len(missing) > 0 {
		return fmt.Errorf("lacks %s", missing)
	}
	return nil
}
