package doctor

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/pki"
)

const (
	incompatibleUsage = "x509: certificate specifies an incompatible key usage"
	notAllowed        = "client certificate authentication failed"
)

// checkServer checks the certificate of the client ports. Which CA clients trust, etcd's settings do not say.
func (e *exam) checkServer(m *member) {
	p := m.client.serves
	e.checkDates(p)
	e.checkUsage(p, x509.ExtKeyUsageServerAuth, "etcd serves clients with it")
	if m.client.terminatesTLS() {
		e.checkNames(p, dialled(m.client.advertised))
	}
}

// checkGateway checks the connection that the HTTP gateway makes to etcd's own client port. It presents
// the server's certificate unless it has one of its own, and verifies nothing.
func (e *exam) checkGateway(m *member) {
	p, s := m.client.dials, &m.client
	if p == nil || !m.Gateway() || !s.terminatesTLS() {
		return
	}
	off := m.Setting("enable-grpc-gateway")
	if allowed := m.Setting("client-cert-allowed-hostname"); allowed.Value != "" {
		// etcd looks for the name among verified chains, and the gateway's unverified connection has none.
		e.report(diagnosis{
			rule: "gateway-allowed-hostname", subject: allowed.Place(), symptom: notAllowed + "; the gateway answers 503",
			message: allowed.Label() + " makes the HTTP gateway refuse etcd itself, whatever names the certificate has",
			fix: fix{}.note("if no client uses the gateway (/v3/…, as Patroni does), turn it off; otherwise remove %s instead", allowed.Label()).
				set(off, "false").restart(),
		})
	}
	if !s.demands {
		return
	}
	e.checkDates(p)
	e.checkTrust(p, s.trust, "etcd, to which its HTTP gateway presents it,")
	if pki.Permits(p.leaf(), x509.ExtKeyUsageClientAuth) {
		return
	}
	d := e.gatewayUsage(p)
	if s.trust != nil && s.trust.path != "" {
		d.message += fmt.Sprintf(", where %s demands a client certificate", cite(s.trust.setting))
	}
	if off.Style == etcdconf.Key && off.Value == "" && !m.Version.Known() {
		d.message += "; etcd 3.4 alone leaves the gateway off under a configuration file, so for it give " + EtcdVersion.Flag()
	}
	if p == s.serves && !m.Version.Before(3, 5) {
		d.fix = d.fix.note("or, from etcd 3.5 on, name a client certificate with %s and %s",
			m.Setting("client-cert-file").Label(), m.Setting("client-key-file").Label())
	}
	e.report(d)
}

func (e *exam) gatewayUsage(p *pair) diagnosis {
	return diagnosis{
		rule: "gateway-client-auth", subject: p.path, fix: e.renew(p, "--usage", "client"),
		message: "it lacks the clientAuth usage, yet etcd's HTTP gateway presents it to etcd's own client port",
		symptom: incompatibleUsage + "; /v3/… answers 503 while etcdctl works",
	}
}

// checkPeer checks both ends of a peer connection, as m's counterparts see them.
func (e *exam) checkPeer(m *member) {
	verifiers := e.counterparts(m)
	s := &m.peer
	nameOf := func(verifier *member) string {
		if verifier == m {
			return "a peer with the same settings"
		}
		return "member " + verifier.Name()
	}
	// One refusal is enough: the next verifier would have the same to say.
	trustedBy := func(p *pair, applies func(*member) bool) {
		_ = slices.ContainsFunc(verifiers, func(v *member) bool { return applies(v) && !e.checkTrust(p, v.peer.trust, nameOf(v)) })
	}
	if s.terminatesTLS() {
		e.checkDates(s.serves)
		e.checkUsage(s.serves, x509.ExtKeyUsageServerAuth, "etcd serves its peers with it")
		e.checkNames(s.serves, dialled(e.peerURLs(m)))
		// A member on its own has no need of a peer CA.
		hasPeers := len(e.otherPeerURLs(m)) > 0 || m.Text("discovery-srv") != ""
		trustedBy(s.serves, func(v *member) bool { return hasPeers || v.peer.demands })
	}
	demands := func(v *member) bool { return v.peer.demands && v.peer.terminatesTLS() }
	if slices.ContainsFunc(verifiers, demands) {
		e.checkDates(s.dials)
		e.checkUsage(s.dials, x509.ExtKeyUsageClientAuth, "etcd presents it when it dials a peer")
		trustedBy(s.dials, demands)
	}
}

func (e *exam) checkUsage(p *pair, usage x509.ExtKeyUsage, role string) {
	if p == nil || pki.Permits(p.leaf(), usage) {
		return
	}
	word := "server"
	if usage == x509.ExtKeyUsageClientAuth {
		word = "client"
	}
	e.report(diagnosis{
		rule: "missing-usage", subject: p.path, symptom: incompatibleUsage, fix: e.renew(p, "--usage", word),
		message: fmt.Sprintf("it lacks the %sAuth usage, and %s", word, role),
	})
}

// checkAllowedNames checks m's list of allowed peers. etcd applies it to those that it dials as well.
func (e *exam) checkAllowedNames(m *member) {
	byCN, byHost := m.Setting("peer-cert-allowed-cn"), m.Setting("peer-cert-allowed-hostname")
	if byCN.Value != "" && byHost.Value != "" {
		e.report(diagnosis{
			rule: "allowed-names-conflict", subject: byCN.Place(), symptom: "AllowedCN and AllowedHostname are mutually exclusive",
			message: fmt.Sprintf("%s and %s are both set, and etcd takes only one", byCN.Label(), cite(byHost)),
			fix:     fix{}.unset(byCN).restart(),
		})
		return
	}
	for _, p := range e.peerPairs(m) {
		e.checkAllowed(p, m, byCN.Name)
		e.checkAllowed(p, m, byHost.Name)
	}
}

// checkAllowed checks p against one of m's allowed-cn and allowed-hostname flags.
func (e *exam) checkAllowed(p *pair, m *member, flag string) {
	setting, allowed := m.Setting(flag), m.List(flag)
	if p == nil || len(allowed) == 0 {
		return
	}
	if m.Version.Before(3, 5) {
		allowed = []string{setting.Value} // commas mean nothing there
	}
	byCN := strings.HasSuffix(flag, "-cn")
	if slices.ContainsFunc(allowed, func(name string) bool {
		return (byCN && p.leaf().Subject.CommonName == name) || (!byCN && p.leaf().VerifyHostname(name) == nil)
	}) {
		return
	}
	d := diagnosis{rule: "name-not-allowed", subject: p.path, symptom: notAllowed}
	if byCN {
		d.message = fmt.Sprintf("its CN is %q, but %s allows only %q", p.leaf().Subject.CommonName, cite(setting), allowed)
		d.fix = e.allowCNs(m, flag)
	} else {
		d.message = fmt.Sprintf("it is valid for %s, but %s allows only %q", describeNames(p), cite(setting), allowed)
		d.fix = e.renew(p, "--san", m.List(flag)[0])
		if len(allowed) < len(m.List(flag)) {
			d.fix = d.fix.note("etcd %s takes one name, not a list", m.Version).set(setting, m.List(flag)[0]).restart()
		}
	}
	// A list as long as the rest of the cluster may leave its own member out on purpose.
	rest := len(e.otherPeerURLs(m))
	d.warning = p.owner == m && rest > 0 && len(allowed) >= rest
	e.report(d)
}

func (e *exam) allowCNs(m *member, flag string) fix {
	names := m.List(flag)
	for _, p := range e.peerPairs(m) {
		if !slices.Contains(names, p.leaf().Subject.CommonName) {
			names = append(names, p.leaf().Subject.CommonName)
		}
	}
	if m.Version.Before(3, 5) {
		return fix{}.note("etcd %s takes one CN: give all peers that CN, or rely on the CA alone", m.Version).unset(m.Setting(flag)).restart()
	}
	return fix{}.note("list every peer's CN, on every member; etcd 3.4 and early 3.5 take only one").
		set(m.Setting(flag), strings.Join(names, ",")).restart()
}

// peerPairs returns the certificates that m meets on peer connections.
func (e *exam) peerPairs(m *member) []*pair {
	var pairs []*pair
	for _, peer := range e.counterparts(m) {
		pairs = append(pairs, peer.peer.dials, peer.peer.serves)
	}
	return slices.DeleteFunc(slices.Compact(pairs), func(p *pair) bool { return p == nil })
}
