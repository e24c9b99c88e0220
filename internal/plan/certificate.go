package plan

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

// decideCertificate keeps a certificate for which there is no reason to do otherwise.
func (d *decision) decideCertificate() {
	switch {
	case d.Action == Skip:
		return
	case d.held.ChainErr != nil:
		d.because(Unreadable, "cannot read the certificate: %v", d.held.ChainErr)
	case d.cert == nil:
		d.Action, d.Reasons = Create, nil
		return
	default:
		d.judgeKey()
		d.judgeIssuer()
		d.judgeTime()
		if d.Current.Own {
			d.judgeNames()
			d.judgeRights()
		}
	}
	if d.Goal == Renew && len(d.Reasons) == 0 {
		d.because(Routine, "renewal was asked for")
	}
	switch {
	case len(d.Reasons) > 0:
		d.Action = Reissue
	case d.held.Stale != "":
		d.Action, d.Gained = Update, nil
		d.because(Drift, "%s", d.held.Stale)
	default:
		d.Gained = nil
	}
}

func (d *decision) judgeKey() {
	if d.Key == NewKey || pki.KeyID(d.PublicKey) == d.Current.Key {
		return
	}
	switch {
	case d.Key == LiveKey:
		d.because(KeyMismatch, "the certificate does not match %s", d.Leaf.Key)
	case d.Goal == SignRequests:
		d.because(Routine, "the request has a new key")
	}
}

func (d *decision) judgeIssuer() {
	switch {
	case d.issuers == nil:
		d.because(Untrusted, "its issuer %q is not in %s", d.cert.Issuer, d.Leaf.Authority.Cert)
	case !d.Current.Own:
		d.because(KeyMismatch, "the certificate is that of %q", d.cert.Subject)
	case d.ca.IsRetired(d.held.Chain):
		d.because(Retired, "its CA is being rotated out")
	case d.usesSHA1():
		d.because(Untrusted, "it is signed with SHA-1, which etcd refuses")
	}
}

func (d *decision) judgeTime() {
	start, end, now := d.cert.NotBefore.Unix(), d.Current.Ends, d.Now.Unix()
	// A leaf that ends with its CA would gain nothing from a renewal.
	canExtend := d.ca.NotAfter.IsZero() || d.ca.NotAfter.Unix() > end
	lapsed := slices.IndexFunc(d.issuers, func(ca *x509.Certificate) bool { return now > ca.NotAfter.Unix() })
	switch {
	case now > d.Current.Expires:
		d.because(Expired, "expired on %s", pki.Date(d.cert.NotAfter))
	case lapsed >= 0:
		d.because(ExpiredIssuer, "its CA %q expired on %s", d.issuers[lapsed].Subject, pki.Date(d.issuers[lapsed].NotAfter))
	case now < start:
		d.because(NotYetValid, "not valid before %s", d.cert.NotBefore.UTC().Format(time.RFC3339))
	case 3*(end-now) <= end-start && canExtend:
		d.because(Routine, "expires on %s, with less than a third of its life left", pki.Date(time.Unix(end, 0)))
	}
}

func (d *decision) judgeNames() {
	needed := func(name sans.Name) bool {
		return !d.Current.Adopted || slices.ContainsFunc(d.Leaf.Names, func(wanted *spec.Name) bool {
			return wanted.ID == name.ID && !wanted.Optional
		})
	}
	for _, name := range d.Gained {
		if needed(name) {
			d.because(Drift, "missing %s (%s)", name, name.Origin)
		}
	}
	for _, name := range d.Lost {
		if d.PruneNames {
			d.because(Drift, "pruning %s", name)
		} else {
			d.because(Drift, "%s no longer gives %s", name.Origin.Variable, name)
		}
	}
	if d.inherited.Subject == nil {
		if difference := d.subjectDifference(); difference != "" {
			d.because(Drift, "its subject %s", difference)
		}
	}
}

func (d *decision) judgeRights() {
	for _, usage := range d.Leaf.Usages {
		if !pki.Permits(d.cert, usage) {
			d.because(Drift, "missing usage %s", usage)
		}
	}
	if !d.PruneNames || d.Leaf.AsFound {
		return
	}
	for _, usage := range d.extraUsages() {
		d.because(Drift, "pruning usage %s", usage)
	}
	if len(d.cert.UnknownExtKeyUsage)+len(d.cert.EmailAddresses)+len(d.cert.URIs) > 0 {
		d.because(Drift, "pruning other usages and names")
	}
}
