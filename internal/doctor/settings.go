package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
)

const (
	notTLS      = "tls: first record does not look like a TLS handshake"
	plainServer = "http: server gave HTTP response to HTTPS client"
)

// checkSettings reports settings that etcd refuses, ignores, or misses.
func (e *exam) checkSettings(m *member) {
	for _, problem := range m.Problems {
		d := diagnosis{
			rule: "ignored-setting", warning: !problem.Fatal, subject: problem.Setting.Place(), symptom: problem.Symptom,
			message: problem.Setting.Label() + " " + problem.Reason, fix: fix{}.unset(problem.Setting),
		}
		if problem.Fatal {
			d.rule = "invalid-setting"
		}
		if problem.Advice != "" {
			d.fix = d.fix.note("%s", problem.Advice)
		}
		d.fix = d.fix.restart()
		e.report(d)
	}
	e.checkListeners(m, &m.client, slices.Concat(m.client.listeners, m.URLs("listen-metrics-urls")))
	e.checkListeners(m, &m.peer, m.peer.listeners)
}

func (e *exam) checkListeners(m *member, s *side, listeners []etcdconf.URL) {
	cert, key := m.Setting(s.prefix+"cert-file"), m.Setting(s.prefix+"key-file")
	secure := slices.IndexFunc(listeners, etcdconf.URL.Secure)
	if secure >= 0 && cert.Value+key.Value == "" && !s.isAutomatic(m) {
		d := diagnosis{
			rule: "no-certificate", subject: listeners[secure].Setting.Place(),
			message: fmt.Sprintf("etcd listens on %s, but %s is not set", listeners[secure], cert.Label()),
			symptom: "TLS key/cert (--cert-file, --key-file) must be provided",
			fix:     fix{}.note("in %s, name a certificate and its key with %s and %s", cert.File, cert.Label(), key.Label()).restart(),
		}
		if s == &m.peer {
			d.symptom = "KeyFile and CertFile are not presented"
		}
		e.report(d)
	}
	if secure < 0 && len(listeners) > 0 && cert.Value != "" && !anySecure(s.advertised) {
		d := diagnosis{
			rule: "tls-unused", warning: true, subject: cert.Place(), symptom: "ignoring key and cert files",
			message: fmt.Sprintf("%s is set, but every URL is http: traffic is neither encrypted nor authenticated", cert.Label()),
			fix:     fix{}.upgradeAll(slices.Concat(s.listeners, s.advertised)),
		}
		if s == &m.peer {
			d.fix = d.fix.note("likewise in the initial cluster or the SRV records; a running cluster also needs etcdctl member update")
		}
		d.fix = d.fix.restart()
		e.report(d)
	}
}

// checkSchemes finds URLs whose scheme is not that of the listener behind them. An https URL that no
// listener has the address and port of belongs to a proxy, which is no fault.
func (e *exam) checkSchemes(m *member, s *side, urls []etcdconf.URL) {
	for _, u := range urls {
		reached := slices.DeleteFunc(slices.Clone(s.listeners), func(l etcdconf.URL) bool {
			sameHost := l.Hostname() == u.Hostname() || (l.Secure() && listensEverywhere(l))
			return l.Port() != u.Port() || !sameHost
		})
		if len(reached) == 0 || slices.ContainsFunc(reached, func(l etcdconf.URL) bool { return l.Secure() == u.Secure() }) {
			continue
		}
		d := diagnosis{
			rule: "scheme-mismatch", subject: u.Setting.Place(),
			message: fmt.Sprintf("%s says %s, but %s listens there on %s", u.Setting.Label(), u, m.Name(), reached[0]),
			symptom: notTLS, fix: fix{}.upgrade(u).restart(),
		}
		if u.Secure() {
			d.subject, d.symptom, d.fix = reached[0].Setting.Place(), plainServer, fix{}.upgrade(reached[0]).restart()
		}
		e.report(d)
	}
}

// upgrade makes one URL of a setting https.
func (f fix) upgrade(u etcdconf.URL) fix {
	return f.set(u.Setting, strings.ReplaceAll(u.Setting.Value, "http://"+u.Host, "https://"+u.Host))
}

// upgradeAll makes every URL of the settings that urls come from https.
func (f fix) upgradeAll(urls []etcdconf.URL) fix {
	for i, u := range urls {
		if i == 0 || urls[i-1].Setting != u.Setting {
			f = f.set(u.Setting, strings.ReplaceAll(u.Setting.Value, "http://", "https://"))
		}
	}
	return f
}
