package authority

import (
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/sans"
)

// CheckUsable refuses a chain under which no verifier would accept a new leaf.
func (a *Authority) CheckUsable(now time.Time) error {
	for depth, cert := range a.Chain {
		if err := checkIsCA(cert); err != nil {
			return err
		}
		switch {
		case depth > 0 && cert.MaxPathLen < depth && (cert.MaxPathLen > 0 || cert.MaxPathLenZero):
			return fault.Errorf("the path length of %q does not allow %q to sign", cert.Subject, a.Chain[0].Subject).
				Hint("sign with a CA nearer to the root")
		case now.After(cert.NotAfter):
			return fault.Errorf("the CA %q expired on %s", cert.Subject, pki.Date(cert.NotAfter)).
				Hint("replace it with sanmint ca rotate start, then switch, then finish")
		case now.Before(cert.NotBefore):
			return fault.Errorf("the CA %q is not valid before %s", cert.Subject, cert.NotBefore.Format(time.RFC3339)).
				Hint("check this machine's clock")
		}
	}
	return nil
}

// checkIsCA lets a version 1 root pass, which has no extensions, and an absent keyUsage, which permits
// everything (RFC 5280, section 4.2.1.3).
func checkIsCA(cert *x509.Certificate) error {
	if (cert.Version == 3 && !cert.IsCA) || (cert.KeyUsage != 0 && cert.KeyUsage&x509.KeyUsageCertSign == 0) {
		return fault.Errorf("%q cannot sign certificates", cert.Subject).
			Hint("a CA needs basicConstraints CA:TRUE and, if it has a keyUsage, keyCertSign")
	}
	return nil
}

// Constrains reports whether CheckPermits can refuse anything.
func (a *Authority) Constrains() bool {
	return slices.ContainsFunc(a.Chain, func(cert *x509.Certificate) bool {
		return len(cert.PermittedDNSDomains)+len(cert.ExcludedDNSDomains)+len(cert.PermittedIPRanges)+len(cert.ExcludedIPRanges)+
			len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) > 0
	})
}

// CheckPermits refuses the names and usages that the chain's constraints exclude.
func (a *Authority) CheckPermits(names []sans.Name, usages []x509.ExtKeyUsage) error {
	var faults fault.List
	for _, cert := range a.Chain {
		excluded := slices.DeleteFunc(slices.Clone(names), func(name sans.Name) bool { return permits(cert, name) })
		if len(excluded) > 0 {
			faults.Add(fault.Errorf("the name constraints of %q exclude %s", cert.Subject, sans.Join(excluded)).
				Hint("use a CA that permits them, or leave them out; for built-in names, start from sanmint profile show"))
		}
		for _, usage := range usages {
			if !pki.Permits(cert, usage) {
				faults.Add(fault.Errorf("the CA %q may not sign for %s", cert.Subject, usage).Hint("use a CA whose extendedKeyUsage allows it"))
			}
		}
	}
	return faults.Err()
}

// permits applies RFC 5280, section 4.2.1.10. crypto/x509 does so only for a certificate that is signed already.
func permits(ca *x509.Certificate, name sans.Name) bool {
	if name.Kind == sans.IP {
		holds := func(network *net.IPNet) bool { return network.Contains(name.Addr().AsSlice()) }
		return !slices.ContainsFunc(ca.ExcludedIPRanges, holds) &&
			(len(ca.PermittedIPRanges) == 0 || slices.ContainsFunc(ca.PermittedIPRanges, holds))
	}
	holds := func(domain string) bool {
		domain = strings.ToLower(domain)
		return domain == "" || name.Value == domain || strings.HasSuffix(name.Value, "."+strings.TrimPrefix(domain, "."))
	}
	touches := func(domain string) bool {
		return holds(domain) || name.Covers(sans.ID{Kind: sans.DNS, Value: strings.ToLower(domain)})
	}
	return !slices.ContainsFunc(ca.ExcludedDNSDomains, touches) &&
		(len(ca.PermittedDNSDomains) == 0 || slices.ContainsFunc(ca.PermittedDNSDomains, holds))
}
