package doctor

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/sans"
)

// dialled returns the names that TLS clients verify for the URLs, each with its setting as its origin.
func dialled(urls []etcdconf.URL) []sans.Name {
	var names []sans.Name
	for _, u := range urls {
		if name, ok := hostOf(u); ok && u.Secure() && !listensEverywhere(u) {
			name.Origin = sans.Origin{Variable: u.Setting.Label(), Source: u.Setting.Place()}
			names = append(names, name)
		}
	}
	return sans.Sorted(names)
}

func covers(cert *x509.Certificate, name sans.Name) bool {
	return cert.VerifyHostname(name.Value) == nil
}

func uncovered(cert *x509.Certificate, names []sans.Name) []sans.Name {
	return slices.DeleteFunc(slices.Clone(names), func(name sans.Name) bool { return covers(cert, name) })
}

func describeNames(p *pair) string {
	const most = 8
	switch names := pki.Names(p.leaf()); {
	case len(names) == 0:
		return "no name"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", sans.Join(names[:most]), len(names)-most)
	default:
		return sans.Join(names)
	}
}

func sanFlags(names []sans.Name) []string {
	var flags []string
	for _, name := range names {
		flags = append(flags, "--san", name.Value)
	}
	return flags
}

func withOrigins(names []sans.Name) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, fmt.Sprintf("%s (%s)", name.ID, name.Origin))
	}
	return strings.Join(parts, ", ")
}

// checkNames reports the wanted names that p lacks, and why it lacks them where that shows.
func (e *exam) checkNames(p *pair, wanted []sans.Name) {
	if p == nil {
		return
	}
	var mistyped, absent []sans.Name
	for _, name := range uncovered(p.leaf(), wanted) {
		if slices.ContainsFunc(p.leaf().DNSNames, func(text string) bool {
			stored, err := sans.Parse(text)
			return err == nil && stored.Kind == sans.IP && stored.ID == name.ID
		}) {
			mistyped = append(mistyped, name)
		} else {
			absent = append(absent, name)
		}
	}
	diagnose := func(rule string, names []sans.Name, message string) diagnosis {
		return diagnosis{
			rule: rule, subject: p.path, message: message, fix: e.renew(p, sanFlags(names)...),
			symptom: p.leaf().VerifyHostname(names[0].Value).Error(),
		}
	}
	if len(mistyped) > 0 {
		e.report(diagnose("ip-as-dns-san", mistyped,
			fmt.Sprintf("it has %s as a DNS SAN, which TLS clients never compare with an address", withOrigins(mistyped))))
	}
	if len(absent) == 0 {
		return
	}
	d := diagnose("name-not-covered", absent, fmt.Sprintf("it is valid for %s, but is dialled as %s", describeNames(p), withOrigins(absent)))
	if slices.ContainsFunc(absent, func(name sans.Name) bool { return strings.EqualFold(name.Value, p.leaf().Subject.CommonName) }) {
		d.message += "; the name is only in the CN, which clients ignore"
	} else if other := e.rightfulOwner(p, wanted); other != "" {
		d.message = fmt.Sprintf("it is the certificate of member %s, not of %s: %s", other, p.owner.Name(), d.message)
		d.fix = e.ownCertificate(p, wanted)
	}
	e.report(d)
}

// rightfulOwner returns the one other member for which p is valid, if nothing in p points to its holder.
// A certificate that lists the whole cluster, as kubespray's do, is no other member's for lacking one name.
func (e *exam) rightfulOwner(p *pair, wanted []sans.Name) string {
	fits := func(name sans.Name) bool { return covers(p.leaf(), name) && !name.IsLoopback() }
	if p.owner == nil || slices.ContainsFunc(wanted, fits) || strings.HasSuffix("-"+p.leaf().Subject.CommonName, "-"+p.owner.Name()) {
		return ""
	}
	var owners []string
	for _, u := range e.otherPeerURLs(p.owner) {
		if name, ok := hostOf(u); ok && fits(name) && !slices.Contains(owners, u.Member) {
			owners = append(owners, u.Member)
		}
	}
	if len(owners) != 1 {
		return ""
	}
	return owners[0]
}

// ownCertificate puts a member back on a certificate of its own. Adding its names to the other member's
// would leave the two sharing a key.
func (e *exam) ownCertificate(p *pair, wanted []sans.Name) fix {
	for _, file := range certificatesIn(filepath.Dir(p.path)) {
		cert := file.certs[0]
		keyPath, hasKey := keyBeside(file.path)
		if hasKey && !cert.IsCA && len(uncovered(cert, wanted)) == 0 && e.now.Before(cert.NotAfter) &&
			cert.Issuer.String() == p.leaf().Issuer.String() && slices.Equal(cert.ExtKeyUsage, p.leaf().ExtKeyUsage) {
			return fix{}.usePair(p, file.path, keyPath)
		}
	}
	return append(fix{}.note("copy this member's own certificate and key here, or make new ones"), e.issueBeside(p, "own-")...)
}
