package doctor

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
)

// Where Linux distributions keep the roots that Go falls back on.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}

// trust is the CAs that one party accepts: those of a file, or else the system's.
type trust struct {
	setting etcdconf.Setting
	path    string              // "" for the system's
	certs   []*x509.Certificate // of the file
	pool    func() *x509.CertPool
}

func (t *trust) String() string {
	if t.path == "" {
		return fmt.Sprintf("the system's CAs, which apply because %s is not set", t.setting.Label())
	}
	return fmt.Sprintf("%s (%s, %s)", t.path, t.setting.Label(), t.setting.Place())
}

func newTrust(setting etcdconf.Setting, path string, certs []*x509.Certificate) *trust {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return &trust{setting, path, certs, func() *x509.CertPool { return pool }}
}

// readTrust loads a CA file as etcd does: every PEM block must be a certificate.
func (e *exam) readTrust(m *member, setting etcdconf.Setting) *trust {
	if setting.Value == "" {
		return &trust{setting: setting, pool: func() *x509.CertPool { return systemRoots(m) }}
	}
	data, ok := e.readFile(m, setting)
	if !ok {
		return nil
	}
	path := m.Path(setting.Value)
	d := diagnosis{rule: "unreadable-file", subject: path, fix: fix{}.note("copy the CA file from another member").restart()}
	var certs []*x509.Certificate
	for _, block := range pemBlocks(data) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err == nil {
			certs = append(certs, cert)
			continue
		}
		d.message, d.symptom = fmt.Sprintf("etcd cannot parse a %s block in this CA file", block.Type), err.Error()
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			d.rule, d.message = "key-in-ca-file", "the CA file holds a private key, which etcd tries to read as a certificate"
			d.fix = fix{}.note("the copy keeps the key; move it to a safe place").backUp(path).
				rewrite(path, "sed -n '/BEGIN CERTIFICATE-/,/END CERTIFICATE-/p'").restart()
		}
		e.report(d)
		return nil
	}
	if repair, reason := repairEncoding(path, data); len(certs) == 0 || repair != nil {
		d.message, d.symptom = "etcd silently passes over a CA in this file: "+reason, unknownAuthority
		if repair != nil {
			d.fix = repair.restart()
		}
		e.report(d)
		return nil
	}
	return newTrust(setting, path, certs)
}

// systemRoots returns the roots of the member's machine, or nil when a copied tree lacks them.
func systemRoots(m *member) *x509.CertPool {
	bundles := systemBundles
	if file := cmp.Or(m.Getenv("SSL_CERT_FILE"), os.Getenv("SSL_CERT_FILE")); file != "" {
		bundles = append([]string{file}, bundles...)
	}
	var pool *x509.CertPool
	if !m.Copied {
		pool, _ = x509.SystemCertPool()
	}
	for _, bundle := range bundles {
		if data, err := textfile.ReadFileBytes(m.Path(bundle), pki.MaxFileSize); err == nil {
			pool = cmp.Or(pool, x509.NewCertPool())
			pool.AppendCertsFromPEM(data)
			break
		}
	}
	return pool
}

const unknownAuthority = "x509: certificate signed by unknown authority"

// verify builds the chains from p to the pool. The leaf's own dates and usages are other rules' matter.
func (e *exam) verify(p *pair, pool *x509.CertPool) ([][]*x509.Certificate, error) {
	options := x509.VerifyOptions{
		Roots: pool, Intermediates: x509.NewCertPool(), CurrentTime: e.now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	for _, cert := range p.chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	timeless := *p.leaf()
	timeless.NotBefore, timeless.NotAfter = e.now, e.now
	return timeless.Verify(options)
}

// checkTrust reports why the verifier, who trusts t, refuses p. It returns false if it does.
func (e *exam) checkTrust(p *pair, t *trust, verifier string) bool {
	if p == nil || t == nil {
		return true
	}
	pool := t.pool()
	if pool == nil {
		e.skipped("whether %s is signed by %s: the copy has no %s", p.path, t, systemBundles[0])
		return true
	}
	chains, err := e.verify(p, pool)
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		e.checkCADates(invalid.Cert, p, t)
		return false
	}
	if err != nil {
		message := fmt.Sprintf("%s does not accept its issuer %q, trusting only %s", verifier, p.leaf().Issuer, t)
		if slices.ContainsFunc(t.certs, func(ca *x509.Certificate) bool { return ca.Subject.String() == p.leaf().Issuer.String() }) &&
			pki.TrustedIssuer(p.chain, t.certs) == nil {
			message += "; the CA of that name there has another key, or may not sign"
		}
		e.report(diagnosis{rule: "untrusted-issuer", subject: p.path, message: message, symptom: err.Error(), fix: e.retrust(p, t)})
		return false
	}
	if len(chains) == 1 { // with a second way to a root, the end of one does not matter
		for _, ca := range chains[0][1:] {
			e.checkCADates(ca, p, t)
		}
	}
	return true
}

// datesDiagnosis describes a certificate that is outside its dates or near their end.
func (e *exam) datesDiagnosis(cert *x509.Certificate, what string) (diagnosis, bool) {
	// Short-lived certificates are always within 30 days of their end.
	margin := min(30*24*time.Hour, cert.NotAfter.Sub(cert.NotBefore)/10)
	d := diagnosis{rule: "expired", symptom: "x509: certificate has expired or is not yet valid"}
	stamp := func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
	switch {
	case e.now.After(cert.NotAfter):
		d.message = fmt.Sprintf("%s expired at %s", what, stamp(cert.NotAfter))
	case e.now.Before(cert.NotBefore):
		d.message = fmt.Sprintf("%s is not valid before %s, and this machine's clock says %s", what, stamp(cert.NotBefore), stamp(e.now))
		d.fix = fix{}.note("if this clock is behind, set it right (timedatectl set-ntp true) and stop there")
	case e.now.Add(margin).After(cert.NotAfter):
		d = diagnosis{rule: "expires-soon", warning: true, message: fmt.Sprintf("%s expires at %s", what, stamp(cert.NotAfter))}
	default:
		return d, false
	}
	return d, true
}

func (e *exam) checkDates(p *pair) {
	if p == nil {
		return
	}
	if d, bad := e.datesDiagnosis(p.leaf(), "the certificate"); bad {
		d.subject, d.fix = p.path, append(d.fix, e.renew(p)...)
		e.report(d)
	}
}

func (e *exam) checkCADates(ca *x509.Certificate, p *pair, t *trust) {
	d, bad := e.datesDiagnosis(ca, fmt.Sprintf("the CA %q", ca.Subject))
	if !bad {
		return
	}
	if slices.ContainsFunc(t.certs, ca.Equal) {
		d.subject, d.fix = t.path, append(d.fix, renewCA(ca, t)...)
	} else {
		d.subject, d.fix = p.path, append(d.fix, e.replace(p, t)...)
	}
	e.report(d)
}

// checkRestart finds a CA file that is newer than the process, which reads it only when it starts.
func (e *exam) checkRestart(m *member) {
	const slack = 2 * time.Second // /proc gives the time of boot in whole seconds
	for _, t := range []*trust{m.client.trust, m.peer.trust} {
		if t == nil || m.Started.IsZero() {
			continue
		}
		if info, err := os.Stat(t.path); err == nil && info.ModTime().After(m.Started.Add(slack)) {
			e.report(diagnosis{
				rule: "ca-changed", warning: true, subject: t.path, symptom: unknownAuthority, fix: fix{}.restart(),
				message: fmt.Sprintf("the file was written %v after %s started, and etcd reads CA files only then",
					info.ModTime().Sub(m.Started).Round(time.Second), m.Source),
			})
		}
	}
}
