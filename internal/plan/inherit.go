package plan

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/pkg/sans"
	"github.com/sanmint/sanmint/pkg/signer"
)

// inspect works out what the current certificate passes on to the next.
func (d *decision) inspect() {
	d.Step.Days = d.Rules.Days
	if len(d.held.Chain) > 0 {
		d.cert = d.held.Chain[0]
		d.issuers = d.findIssuers()
		d.Current = &Current{Issue: state.IssueOf(d.cert), Days: pki.Days(d.cert.NotBefore, d.cert.NotAfter)}
		d.Current.Adopted, d.Current.Ends = d.held.Record.Planned != d.Current.Serial, d.Current.Expires
		for _, carried := range d.issuers[:max(0, len(d.issuers)-1)] {
			d.Current.Ends = min(d.Current.Ends, carried.NotAfter.Unix())
		}
		d.Current.Own = d.issuers != nil && !d.cert.IsCA && d.belongsHere()
		d.Current.Shipped, d.Current.Advertised = d.held.Shipped, d.held.Record.Advertised
		d.InService = pki.SameKey(d.held.Key, d.cert.PublicKey)
	} else if d.held.Key != nil && !d.Leaf.AsFound {
		d.traceKey(pki.KeyIDOf(d.held.Key))
	}
	if d.Current == nil || !d.Current.Own {
		return
	}
	if d.held.Record.Has(d.Current.Serial) {
		d.Current.Days = max(d.Current.Days, d.held.Record.Days)
	}
	if d.Step.Days == 0 {
		d.Step.Days = d.Current.Days
	}
	d.inherited = &signer.Spec{}
	d.inheritSubject()
	d.inheritNames()
	d.KeptServer = d.held.KeptServer
	if !d.PruneNames || d.Leaf.AsFound {
		d.inheritRest()
	}
}

// findIssuers also follows a SHA-1 signature, which crypto/x509 refuses in a chain, so that such a
// certificate can be renewed.
func (d *decision) findIssuers() []*x509.Certificate {
	if !d.usesSHA1() {
		return pki.Issuers(d.held.Chain, d.ca.Trusted)
	}
	for _, ca := range d.ca.Trusted {
		if ca.CheckSignature(d.cert.SignatureAlgorithm, d.cert.RawTBSCertificate, d.cert.Signature) == nil {
			return []*x509.Certificate{ca}
		}
	}
	return nil
}

func (d *decision) usesSHA1() bool {
	return d.cert.SignatureAlgorithm == x509.SHA1WithRSA || d.cert.SignatureAlgorithm == x509.ECDSAWithSHA1
}

// belongsHere keeps another host's certificate, copied or sent in this one's place, from passing on its names.
func (d *decision) belongsHere() bool {
	held := d.held
	if d.Leaf.AsFound || !d.Current.Adopted || d.isWantedName(d.cert.Subject.CommonName) {
		return true
	}
	d.traceKey(d.Current.Key)
	hasKey := pki.SameKey(held.Key, d.cert.PublicKey) || (held.Request != nil && pki.SameKey(held.Request.PublicKey, d.cert.PublicKey))
	return (hasKey || held.Record.Has(d.Current.Serial)) && !d.copied
}

func (d *decision) traceKey(keyID string) {
	if owner, present := d.ca.Owner(keyID); owner != "" && owner != d.Leaf.Cert {
		d.moved, d.copied = true, present
	}
}

// spareAuthority refuses a leaf whose files are a CA's. A stray copy of a trusted CA is no loss.
func (d *decision) spareAuthority() error {
	const hint = "move it out of the way, or give the certificate another name"
	if d.cert != nil && d.cert.IsCA && !slices.ContainsFunc(d.ca.Trusted, d.cert.Equal) {
		return fault.Errorf("%s holds the CA %q, which sanmint does not replace", d.Leaf.Cert, d.cert.Subject).Hint(hint)
	}
	if !d.Leaf.AsFound && slices.ContainsFunc(d.ca.Trusted, func(ca *x509.Certificate) bool { return pki.SameKey(d.held.Key, ca.PublicKey) }) {
		return fault.Errorf("%s holds the key of a CA", d.Leaf.Key).Hint(hint)
	}
	return nil
}

func (d *decision) isWantedName(commonName string) bool {
	return commonName == d.Leaf.CommonName || (commonName != "" && commonName == d.Leaf.OtherCommonName)
}

func (d *decision) inheritSubject() {
	if d.isWantedName(d.cert.Subject.CommonName) {
		d.CommonName = d.cert.Subject.CommonName
	}
	mayStand := d.Leaf.AsFound || (d.Current.Adopted && !d.moved) || d.held.Record.Inherited
	if d.Leaf.Subject != spec.SubjectOfProfile {
		mayStand = d.Leaf.Subject == spec.SubjectIfNew
	}
	if mayStand && d.subjectDifference() != "" {
		d.inherited.Subject, d.Current.OtherName = d.cert.RawSubject, d.CommonName != d.cert.Subject.CommonName
		d.CommonName = d.cert.Subject.CommonName
	}
}

// subjectDifference says how the current subject departs from the one that the step would give.
func (d *decision) subjectDifference() string {
	subject := d.cert.Subject
	if subject.CommonName == d.CommonName && len(subject.Names) == 1 && len(d.Leaf.Organization) == 0 && d.CommonName != "" {
		return "" // the usual case, without the cost of encoding
	}
	return difference(subjectClaims(d.cert.RawSubject), subjectClaims(d.subject()))
}

// inheritNames drops a name only when every variable that gave it is set now and no longer gives it.
func (d *decision) inheritNames() {
	present, wanted := pki.Names(d.cert), d.Leaf.SANs()
	d.Gained = sans.Without(wanted, present)
	surplus := sans.Without(present, wanted)
	if len(surplus) == 0 {
		return
	}
	origins := d.held.Record.Origins.Index()
	unseen := func(variable string) bool { return !slices.Contains(d.Leaf.Seen, variable) }
	for _, name := range sans.Sorted(surplus) {
		variables := origins[name.String()]
		if len(variables) > 0 {
			name.Origin.Variable = variables[0]
		}
		if !d.Leaf.AsFound && (d.PruneNames || (len(variables) > 0 && !slices.ContainsFunc(variables, unseen))) {
			d.Lost = append(d.Lost, name)
		} else {
			d.Kept = append(d.Kept, name)
		}
	}
}

func (d *decision) inheritRest() {
	d.inherited.EmailAddresses, d.inherited.URIs = d.cert.EmailAddresses, d.cert.URIs
	d.inherited.KeyUsage = d.cert.KeyUsage & (x509.KeyUsageContentCommitment | x509.KeyUsageKeyAgreement)
	d.inherited.Usages, d.inherited.OtherUsages = d.extraUsages(), d.cert.UnknownExtKeyUsage
	for _, oid := range d.inherited.UsageOIDs() {
		d.KeptUsages = append(d.KeptUsages, usageName(oid))
	}
	for _, extension := range d.cert.Extensions {
		replaced := slices.ContainsFunc(d.Leaf.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(extension.Id) })
		if !isDerived(extension) && !replaced {
			d.inherited.Extensions = append(d.inherited.Extensions, extension)
		}
	}
}

// extraUsages returns the usages that the certificate has beyond the wanted ones.
func (d *decision) extraUsages() []x509.ExtKeyUsage {
	present := d.cert.ExtKeyUsage
	if len(present)+len(d.cert.UnknownExtKeyUsage) == 0 {
		if len(d.Leaf.Usages) == 0 {
			return nil
		}
		present = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} // none listed permits both
	}
	return slices.DeleteFunc(slices.Clone(present), func(usage x509.ExtKeyUsage) bool { return slices.Contains(d.Leaf.Usages, usage) })
}
