package doctor

import (
	"cmp"
	"crypto/x509"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
)

const clientOptions = "the client's options"

// readCaller loads the files of the client that the operator asks about.
func (e *exam) readCaller(values option.Values) error {
	if path := values.Text(CACert); path != "" {
		data, err := textfile.ReadFileBytes(path, pki.MaxFileSize)
		if err != nil {
			return fault.Errorf("%s: %w", values.Source(CACert), err)
		}
		certs, err := pki.ParseCertificates(data)
		if err != nil {
			return fault.Errorf("%s: %w", path, err).Hint("%s takes the CA's certificate, in PEM", values.Source(CACert))
		}
		e.callerCA = newTrust(etcdconf.Setting{Name: CACert.Name, Value: path, File: clientOptions}, path, certs)
	}
	if values.IsSet(Cert) != values.IsSet(Key) {
		return fault.Usagef("%s and %s go together", Cert.Flag(), Key.Flag()).Hint("give both, as for etcdctl")
	}
	if !values.IsSet(Cert) {
		return nil
	}
	p := &pair{path: values.Text(Cert), keyPath: values.Text(Key)}
	p.cert = etcdconf.Setting{Name: Cert.Name, Value: p.path, File: clientOptions}
	p.key = etcdconf.Setting{Name: Key.Name, Value: p.keyPath, File: clientOptions}
	certPEM, certErr := textfile.ReadFileBytes(p.path, pki.MaxFileSize)
	keyPEM, keyErr := textfile.ReadFileBytes(p.keyPath, pki.MaxFileSize)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return fault.Errorf("cannot read the client's files: %w", err)
	}
	if e.parseChain(p, certPEM) {
		e.caller = p
		e.checked("the client certificate %s", p.path)
		e.parseKey(p, certPEM, keyPEM)
		e.checkDates(p)
		e.checkUsage(p, x509.ExtKeyUsageClientAuth, "a client presents it")
	}
	return nil
}

// checkCaller checks that the client and the member accept each other.
func (e *exam) checkCaller(m *member) {
	if !m.client.terminatesTLS() {
		return
	}
	e.checkTrust(m.client.serves, e.callerCA, "the client")
	if m.client.demands {
		e.checkTrust(e.caller, m.client.trust, "member "+m.Name())
		e.checkAllowed(e.caller, m, "client-cert-allowed-hostname")
	}
}
