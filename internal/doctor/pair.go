package doctor

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/textfile"
)

// pair is a certificate with its key, or as a server presented it.
type pair struct {
	path, keyPath string // on this machine; for a served certificate, path is the URL
	chain         []*x509.Certificate
	identity      *tls.Certificate // nil without a usable key

	owner     *member // nil for a client's, and for a served one
	side      *side
	cert, key etcdconf.Setting
	served    bool
	holdsKey  bool // the certificate's file has a key in it too
}

func (p *pair) leaf() *x509.Certificate { return p.chain[0] }

// readPair loads a certificate and key as etcd does, and returns nil if there is no certificate to examine.
func (e *exam) readPair(m *member, s *side, infix string) *pair {
	p := &pair{owner: m, side: s, cert: m.Setting(s.prefix + infix + "cert-file"), key: m.Setting(s.prefix + infix + "key-file")}
	if p.cert.Value == "" || p.key.Value == "" {
		if given, absent := p.cert, p.key; given.Value+absent.Value != "" {
			if given.Value == "" {
				given, absent = absent, given
			}
			e.report(diagnosis{
				rule: "no-certificate", subject: given.Place(),
				message: fmt.Sprintf("%s is set, but %s is not", given.Label(), absent.Label()),
				symptom: "KeyFile and CertFile must both be present",
				fix:     fix{}.set(absent, counterpart(given.Value)).restart(),
			})
		}
		return nil
	}
	p.path, p.keyPath = m.Path(p.cert.Value), m.Path(p.key.Value)
	certPEM, ok := e.readFile(m, p.cert)
	if !ok || !e.parseChain(p, certPEM) {
		return nil
	}
	keyPEM, err := textfile.ReadFileBytes(p.keyPath, pki.MaxFileSize)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist) && m.Copied:
		e.skipped("whether the key belongs to %s: %v", p.path, err)
	case err != nil:
		e.reportMissing(p.key, p.keyPath, err)
	default:
		e.parseKey(p, certPEM, keyPEM)
	}
	return p
}

// readFile returns the bytes of the file that a setting names. That doctor may not read it is no fault of etcd's.
func (e *exam) readFile(m *member, setting etcdconf.Setting) ([]byte, bool) {
	path := m.Path(setting.Value)
	data, err := textfile.ReadFileBytes(path, pki.MaxFileSize)
	if errors.Is(err, fs.ErrPermission) {
		e.faults.Add(fault.Errorf("%s: %s: %w", setting.Place(), setting.Label(), err).Hint("run this as root, or as etcd's user"))
	} else if err != nil {
		e.reportMissing(setting, path, err)
	}
	return data, err == nil
}

func (e *exam) reportMissing(setting etcdconf.Setting, path string, err error) {
	cause := cmp.Or(errors.Unwrap(err), err)
	d := diagnosis{
		rule: "missing-file", subject: path,
		message: fmt.Sprintf("%s names a file that cannot be read: %v", cite(setting), cause),
		symptom: fmt.Sprintf("open %s: %v", setting.Value, cause),
		fix: fix{}.note("put the file there, or correct its path").
			note("if it is on another machine, run doctor there, or copy its files and name the copy with --root").
			run("ls", "-l", operand(filepath.Dir(path))),
	}
	if meant, _, commented := strings.Cut(strings.ReplaceAll(setting.Value, "\t", " "), " #"); commented && setting.Style == etcdconf.Variable {
		d.message += "; systemd takes a comment after a value as part of it"
		d.fix = fix{}.set(setting, strings.TrimSpace(meant)).restart()
	}
	e.report(d)
}

// cite names a setting with its place.
func cite(setting etcdconf.Setting) string {
	return fmt.Sprintf("%s (%s)", setting.Label(), setting.Place())
}

// pemBlocks decodes as etcd does, which forgives less than package pki: no byte-order mark, for one.
func pemBlocks(data []byte) []*pem.Block {
	var blocks []*pem.Block
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}

func (e *exam) parseChain(p *pair, data []byte) bool {
	p.holdsKey = pki.HasPrivateKey(data)
	for _, block := range pemBlocks(data) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			d := diagnosis{
				rule: "unreadable-file", subject: p.path, message: "Go's TLS cannot parse this certificate: " + err.Error(),
				symptom: err.Error(), fix: e.replace(p, e.trustOf(p)),
			}
			if strings.Contains(err.Error(), "elliptic curve") {
				d.rule, d.message = "unusable-key", "its key is on a curve that Go's TLS lacks, such as secp256k1"
			}
			e.report(d)
			return false
		}
		p.chain = append(p.chain, cert)
	}
	if repair, reason := repairEncoding(p.path, data); len(p.chain) == 0 || (repair != nil && p.leaf().IsCA) {
		if repair == nil {
			repair = e.replace(p, e.trustOf(p))
		}
		e.report(diagnosis{
			rule: "unreadable-file", subject: p.path, message: "etcd finds no certificate in it: " + reason,
			symptom: "tls: failed to find any PEM data in certificate input", fix: repair,
		})
		return false
	}
	return true
}

// repairEncoding returns the fix for a file that holds the right thing in a form that etcd cannot read,
// or nil; and what is wrong with a file in which etcd finds nothing.
func repairEncoding(path string, data []byte) (fix, string) {
	if text, err := textfile.Normalize(data); err == nil && len(pemBlocks(text)) > len(pemBlocks(data)) {
		if textfile.HasCRLineEnds(data) {
			return fix{}.rewrite(path, `tr '\r' '\n' <`), "its lines end in CR alone"
		}
		return fix{}.rewrite(path, `LC_ALL=C tr -cd '\n -~' <`), "it starts with a byte-order mark"
	}
	if _, err := x509.ParseCertificate(data); err == nil {
		return fix{}.rewrite(path, "openssl x509 -inform DER -in"), "it is DER, not PEM"
	}
	if _, err := pki.ParseCertificates(data); err != nil {
		return nil, err.Error()
	}
	return nil, "it is not plain PEM"
}

func (e *exam) parseKey(p *pair, certPEM, keyPEM []byte) {
	identity, err := tls.X509KeyPair(certPEM, keyPEM)
	if err == nil {
		p.identity = &identity
		return
	}
	d := diagnosis{rule: "unusable-key", subject: p.keyPath, symptom: err.Error()}
	key, keyErr := pki.ParseKey(keyPEM, nil)
	repair, reason := repairEncoding(p.keyPath, keyPEM)
	switch {
	case errors.Is(keyErr, pki.ErrEncrypted):
		d.message = "the key is encrypted, and etcd cannot ask for a passphrase"
		d.fix = fix{}.rewrite(p.keyPath, "openssl pkey -in")
	case keyErr != nil:
		d.message, d.fix = "etcd cannot use the key: "+keyErr.Error(), e.replace(p, e.trustOf(p))
	case !pki.SameKey(key.Public(), p.leaf().PublicKey):
		d.rule, d.subject, d.fix = "key-mismatch", p.path, e.rematch(p)
		d.message = fmt.Sprintf("%s is not this certificate's key", p.keyPath)
		for _, later := range p.chain[1:] {
			if pki.SameKey(key.Public(), later.PublicKey) {
				d.message += fmt.Sprintf("; it belongs to %q, which must come first in the file", later.Subject)
			}
		}
	case repair != nil:
		d.rule, d.message, d.fix = "unreadable-file", "etcd finds no key in it: "+reason, repair
	default:
		d.message, d.fix = "etcd cannot use the key: "+err.Error(), e.replace(p, e.trustOf(p))
	}
	e.report(d)
}

// counterpart returns the usual name of a certificate's key, or of a key's certificate.
func counterpart(path string) string {
	if stem, found := strings.CutSuffix(path, "-key.pem"); found {
		return stem + ".pem"
	}
	if stem, found := strings.CutSuffix(path, ".key"); found {
		return stem + ".crt"
	}
	return spec.KeyFor(path)
}
