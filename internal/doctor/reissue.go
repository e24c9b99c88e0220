package doctor

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/sans"
)

// renew returns the fix that re-signs p on its key, with what the flags add. etcd needs no restart for it.
func (e *exam) renew(p *pair, flags ...string) fix {
	if p.served {
		return fix{}.note("where its CA is, with the certificate's own directory and file name").
			run(append([]string{"sanmint", "renew", "-d", "DIR", "FILE"}, flags...)...)
	}
	if p.holdsKey { // which sanmint renew refuses; a new certificate gets the usages of its role anyway
		if slices.Contains(flags, "--usage") {
			flags = nil
		}
		return e.replace(p, e.trustOf(p), flags...)
	}
	dir := filepath.Dir(p.path)
	ca := filepath.Join(dir, "ca.pem")
	if issuer, found := e.issuerOf(p.leaf(), p); found {
		ca = issuer.path
	}
	f, caFlags := signingWith(ca)
	if key, _ := keyBeside(ca); ca == filepath.Join(dir, "ca.pem") && key == spec.KeyFor(ca) && exists(key) {
		caFlags = nil
	}
	return f.run(slices.Concat([]string{"sanmint", "renew", "-d", dir, operand(filepath.Base(p.path))}, flags, caFlags)...).copyBack(p)
}

// signingWith returns the flags for a CA file, after a note if its key is not there.
func signingWith(ca string) (fix, []string) {
	key, found := keyBeside(ca)
	flags := []string{"--ca-cert", ca, "--ca-key", key}
	if !found {
		return fix{}.note("the CA's key is not at %s: correct --ca-key, or run this where the key is", key), flags
	}
	return nil, flags
}

func (f fix) copyBack(p *pair) fix {
	if p.owner != nil && p.owner.Copied {
		return f.note("then copy what changed to %s", p.owner.Name())
	}
	return f
}

// replace returns the fix that puts a new key and certificate, from t's CA, in place of p's. It is for a
// certificate that cannot be renewed.
func (e *exam) replace(p *pair, t *trust, flags ...string) fix {
	if p.served {
		return fix{}.note("on that server, this gives the file and the exact command").line(examineProcess)
	}
	f := e.issue(p, t, true, flags...)
	if exists(p.keyPath) {
		f = f.backUp(p.keyPath)
	}
	if p.keyPath == p.path {
		return f.line(`cat "$new"/new.pem "$new"/new-key.pem > ` + finding.Command(p.path) + ` && rm -r "$new"`).copyBack(p)
	}
	return f.backUp(p.path).install(p.path, p.keyPath).copyBack(p)
}

// issue starts a fix that leaves new.pem and new-key.pem in the directory "$new". They are like p, or
// without inherit, have only the names that p's role needs and its loopback ones.
func (e *exam) issue(p *pair, t *trust, inherit bool, flags ...string) fix {
	names := e.dialledAs(p)
	flags = append(flags, "--name", "new")
	if len(p.chain) > 0 && !p.leaf().IsCA {
		names = append(names, slices.DeleteFunc(pki.Names(p.leaf()), func(name sans.Name) bool { return !inherit && !name.IsLoopback() })...)
		if cn := p.leaf().Subject.CommonName; inherit && cn != "" {
			flags = append(flags, "--common-name", cn)
		}
	}
	if p.owner == nil {
		flags = append(flags, "--usage", "client")
	}
	var values []string
	for _, name := range sans.Sorted(names) {
		if parsed, err := sans.Parse(name.Value); err == nil && !slices.Contains(values, parsed.Value) {
			values = append(values, parsed.Value)
		}
	}
	if len(values) == 0 {
		values = []string{"localhost"}
	}
	f, caFlags := signingWith(e.caFor(p, t))
	return f.line("new=$(mktemp -d)").and().
		line(finding.Command(slices.Concat([]string{"sanmint", "issue"}, values, flags, caFlags)...) + ` -d "$new"`).and()
}

// caFor returns the CA file that p's successor should come from.
func (e *exam) caFor(p *pair, t *trust) string {
	hasFile := t != nil && t.path != ""
	if len(p.chain) > 0 {
		// The CA of a server that never acts as a client need not be the one that etcd trusts.
		serverOnly := p.side != nil && p.side.dials != nil && p.side.dials != p && p.side.prefix == "" && t == p.side.trust
		if issuer, found := e.issuerOf(p.leaf(), p); found && (!hasFile || serverOnly || pki.TrustedIssuer(p.chain, t.certs) != nil) {
			return issuer.path
		}
	}
	if hasFile {
		return t.path
	}
	return filepath.Join(filepath.Dir(p.path), "ca.pem")
}

// install moves what issue made onto files that, if they exist, keep their owner and mode.
func (f fix) install(cert, key string) fix {
	return f.line(fmt.Sprintf(`cp "$new"/new-key.pem %s && cp "$new"/new.pem %s && rm -r "$new"`,
		finding.Command(operand(key)), finding.Command(operand(cert))))
}

// dialledAs returns every name under which p's file is reached, in any of its roles.
func (e *exam) dialledAs(p *pair) []sans.Name {
	m := p.owner
	if m == nil {
		return nil
	}
	var urls []etcdconf.URL
	if m.Path(m.Text("cert-file")) == p.path {
		urls = slices.Concat(m.client.advertised, m.client.listeners)
	}
	if m.Path(m.Text("peer-cert-file")) == p.path || p.side == &m.peer {
		urls = slices.Concat(urls, e.peerURLs(m), m.peer.listeners)
	}
	return dialled(urls)
}

// issueBeside returns the fix that gives p's holder a new pair under new names, and leaves p's files alone.
func (e *exam) issueBeside(p *pair, prefix string, flags ...string) fix {
	cert := freeName(filepath.Join(filepath.Dir(p.path), prefix+filepath.Base(p.path)))
	key := freeName(spec.KeyFor(cert))
	f := e.issue(p, e.trustOf(p), false, flags...)
	if exists(p.keyPath) { // for their owner and mode
		f = f.run("cp", "-p", operand(p.keyPath), operand(key)).and().run("cp", "-p", operand(p.path), operand(cert)).and()
	}
	return f.install(cert, key).copyBack(p).usePair(p, cert, key)
}

func (f fix) usePair(p *pair, cert, key string) fix {
	return f.set(p.cert, besideSetting(p.cert, cert)).set(p.key, besideSetting(p.cert, key)).restartFor(p)
}

// restartFor adds nothing for a client's pair.
func (f fix) restartFor(p *pair) fix {
	if p.owner == nil {
		return f
	}
	return f.restart()
}

// rematch finds the certificate's key if it lies nearby, and otherwise makes a new pair.
func (e *exam) rematch(p *pair) fix {
	for _, path := range filesIn(filepath.Dir(p.keyPath)) {
		data, _ := textfile.ReadFileBytes(path, pki.MaxFileSize)
		if key, err := pki.ParseKey(data, nil); err == nil && pki.SameKey(key.Public(), p.leaf().PublicKey) && !p.leaf().IsCA {
			return fix{}.set(p.key, besideSetting(p.key, path)).restartFor(p)
		}
	}
	return e.replace(p, e.trustOf(p))
}

// retrust returns the fix for a certificate that t does not accept. It widens trust only to a CA that
// the cluster trusts in the same role already.
func (e *exam) retrust(p *pair, t *trust) fix {
	issuer, found := e.issuerOf(p.chain[len(p.chain)-1], p)
	switch {
	case !found || p.served:
		return e.replace(p, t)
	case pki.TrustedIssuer(slices.Concat(p.chain, issuer.certs), t.certs) != nil && pki.TrustedIssuer(p.chain, t.certs) == nil:
		return fix{}.note("the certificate file lacks its intermediate CA").appendTo(p.path, issuer.path).copyBack(p)
	case t == e.callerCA:
		return fix{}.set(t.setting, issuer.path)
	case t.path == "":
		value := issuer.path
		if p.owner != nil && filepath.Dir(issuer.path) == filepath.Dir(p.path) {
			value = besideSetting(p.cert, issuer.path)
		}
		return fix{}.set(t.setting, value).restart()
	case p.side != nil && p.side.prefix != "" && p.side.trust != nil && pki.TrustedIssuer(p.chain, p.side.trust.certs) != nil &&
		pki.TrustedIssuer(p.chain, t.certs) == nil:
		return fix{}.note("the members trust different CAs; this makes both count").appendTo(t.path, p.side.trust.path).restart()
	}
	f := e.replace(p, t)
	if pki.TrustedIssuer(p.chain, t.certs) == nil {
		f = f.note("or, if everything that %s signs should be let in, add it to %s and restart etcd", issuer.path, t.path)
	}
	return f
}

func (f fix) appendTo(path, from string) fix {
	return f.line(fmt.Sprintf("{ echo; cat %s; } >> %s", finding.Command(operand(from)), finding.Command(operand(path))))
}

// renewCA gives a root a new lifetime on the same key, so that what it signed stays valid.
func renewCA(ca *x509.Certificate, t *trust) fix {
	key, found := keyBeside(t.path)
	if len(t.certs) > 1 || !pki.IsSelfSigned(ca) {
		return fix{}.note("move to a new CA; each step says what to copy and restart").
			run("sanmint", "ca", "rotate", "start", "-d", filepath.Dir(t.path))
	}
	var f fix
	if !found {
		f = f.note("the CA's key is not at %s: correct -signkey, or run this where the key is", key)
	}
	return f.backUp(t.path).rewrite(t.path, finding.Command("openssl", "x509", "-days", "3650", "-signkey", key, "-in")).
		note("give that file to every member and client; sanmint ca rotate moves to a new key instead").restart()
}
