package doctor

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
)

func (e *exam) checkRevocation(m *member) {
	if m.client.demands {
		callers := []*pair{e.caller}
		if m.Gateway() {
			callers = append(callers, m.client.dials)
		}
		e.checkCRL(m, m.Setting("client-crl-file"), callers)
	}
	if m.peer.demands {
		var callers []*pair
		for _, peer := range e.counterparts(m) {
			callers = append(callers, peer.peer.dials)
		}
		e.checkCRL(m, m.Setting("peer-crl-file"), callers)
	}
}

// checkCRL reads a CRL as etcd does at each connection: it matches serial numbers, and looks at neither
// the issuer nor the dates.
func (e *exam) checkCRL(m *member, setting etcdconf.Setting, callers []*pair) {
	if setting.Value == "" {
		return
	}
	list := e.readCRL(m, setting)
	for _, p := range callers {
		if p == nil || list == nil {
			continue
		}
		for _, cert := range p.chain {
			if slices.ContainsFunc(list.RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
				return entry.SerialNumber.Cmp(cert.SerialNumber) == 0
			}) {
				e.report(diagnosis{
					rule: "revoked", subject: p.path, fix: e.replace(p, e.trustOf(p)),
					message: fmt.Sprintf("the serial number of %q is in the CRL of %s", cert.Subject, cite(setting)),
					symptom: fmt.Sprintf("transport: certificate serial %x revoked", cert.SerialNumber.Bytes()),
				})
			}
		}
	}
}

func (e *exam) readCRL(m *member, setting etcdconf.Setting) *x509.RevocationList {
	path := m.Path(setting.Value)
	d := diagnosis{
		rule: "crl-unusable", subject: path,
		fix: fix{}.note("put a DER, version 2 CRL there, as sanmint revoke writes; or do without, which admits revoked certificates again").
			unset(setting).restart(),
	}
	data, err := textfile.ReadFileBytes(path, pki.MaxFileSize)
	if errors.Is(err, fs.ErrPermission) {
		e.skipped("the CRL: %v", err)
		return nil
	}
	if err != nil {
		d.message, d.symptom = fmt.Sprintf("%s cannot be read, so etcd rejects every certificate", cite(setting)), err.Error()
		e.report(d)
		return nil
	}
	list, err := x509.ParseRevocationList(data)
	if err == nil {
		return list
	}
	d.symptom = err.Error()
	d.message = fmt.Sprintf("%s is no CRL, so etcd rejects every certificate", cite(setting))
	if old, oldErr := x509.ParseCRL(data); oldErr == nil { //nolint:staticcheck // what etcd called before 3.6: it takes PEM and version 1
		list = &x509.RevocationList{}
		for _, entry := range old.TBSCertList.RevokedCertificates {
			list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, x509.RevocationListEntry{SerialNumber: entry.SerialNumber})
		}
		if m.Version.Before(3, 6) {
			return list
		}
		form := "version 1"
		if old.TBSCertList.Version > 0 {
			form, d.fix = "PEM", fix{}.run("openssl", "crl", "-in", path, "-outform", "DER", "-out", path)
		}
		d.message = fmt.Sprintf("%s is a %s CRL, over which etcd 3.6 rejects every certificate", cite(setting), form)
		d.warning = !m.Version.Known()
	}
	e.report(d)
	return list
}
