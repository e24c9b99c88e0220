package plan

import (
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
)

// decideRequest keeps a CSR that asks for exactly the plan.
func (d *decision) decideRequest() {
	request := d.held.Request
	switch {
	case d.held.RequestErr != nil:
		d.because(Unreadable, "cannot read the request: %v", d.held.RequestErr)
	case request == nil:
		d.Action = Create
		return
	case d.Key == NewKey && len(d.Reasons) > 0:
	case d.Key == NewKey || pki.KeyIDOf(request.PublicKey) != pki.KeyID(d.PublicKey):
		d.because(KeyMismatch, "the request is for another key")
	default:
		if commonName := request.Subject.CommonName; d.inherited == nil && d.isWantedName(commonName) {
			d.CommonName = commonName
		}
		wanted := d.Spec(request.PublicKey)
		if difference := difference(requestClaims(request, wanted.Extensions), claimsOf(wanted)); difference != "" {
			d.because(Drift, "the request %s", difference)
		}
	}
	if len(d.Reasons) > 0 {
		d.Action = Reissue
	} else {
		d.Gained, d.Lost = nil, nil
	}
}

// vetRequest refuses a CSR that asks for more than the plan, and notes one that asks for exactly that.
func (d *decision) vetRequest() error {
	request := d.held.Request
	if request == nil || d.Key == NewKey || pki.KeyIDOf(request.PublicKey) != pki.KeyID(d.PublicKey) {
		return nil
	}
	wanted := d.Spec(request.PublicKey)
	asked, planned := requestClaims(request, wanted.Extensions), claimsOf(wanted)
	if difference(asked, planned) == "" {
		d.CSR = request.Raw
		return nil
	}
	excess := asked.without(append(planned, commonNameClaim(d.Leaf.CommonName), commonNameClaim(d.Leaf.OtherCommonName))...)
	if d.Goal == SignRequests && len(excess) > 0 {
		return fault.Errorf("%s asks for more than the plan: %s", d.Leaf.CSR(), excess).
			Hint("if the present certificate has it, copy that here too; else add it to the inventory, or make the request again with sanmint csr")
	}
	return nil
}
