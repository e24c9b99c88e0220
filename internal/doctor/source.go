package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/pkg/sans"
)

// verdict is the outcome of etcd's check of a caller's source address.
type verdict struct {
	refusal string // etcd's error; "" when the caller passes
	usedDNS bool
	unknown string // why there is no outcome
}

// replaySourceCheck decides as etcd's peer and metrics listeners do (checkCertSAN in client/pkg/transport).
func replaySourceCheck(ctx context.Context, r *resolve.Resolver, cert *x509.Certificate, source netip.Addr) verdict {
	err := cert.VerifyHostname(source.String())
	switch {
	case len(cert.IPAddresses)+len(cert.DNSNames) == 0, err == nil:
		return verdict{}
	case len(cert.DNSNames) == 0:
		return verdict{refusal: err.Error()}
	case r == nil:
		return verdict{unknown: "it takes DNS, which is off"}
	}
	reverse, status := r.PTR(ctx, source)
	failed := status.Failed()
	var plain []string
	for _, name := range cert.DNSNames {
		// Unlike TLS, etcd lets a wildcard stand for any number of labels.
		suffix, wildcard := strings.CutPrefix(name, "*.")
		if slices.ContainsFunc(reverse, func(ptr string) bool { return ptr == name || (wildcard && strings.HasSuffix(ptr, "."+suffix)) }) {
			return verdict{usedDNS: true}
		}
		if name == source.String() { // an address as a DNS SAN "resolves" to itself
			return verdict{}
		}
		if !wildcard {
			plain = append(plain, name)
		}
	}
	for _, answer := range r.Addresses(ctx, plain) {
		if slices.Contains(answer.Addrs, source) {
			return verdict{usedDNS: true}
		}
		failed = failed || answer.Status.Failed()
	}
	if failed {
		return verdict{unknown: "the resolver failed or did not answer"}
	}
	return verdict{refusal: fmt.Sprintf("tls: %q does not match any of DNSNames %q", source, cert.DNSNames), usedDNS: true}
}

// checkPeerSource checks that the peers accept m's certificate from the address that m connects from.
func (e *exam) checkPeerSource(ctx context.Context, m *member) {
	verifiers := e.counterparts(m)
	p := m.peer.dials
	names := dialled(e.peerURLs(m))
	if p == nil || !slices.ContainsFunc(verifiers, (*member).checksSources) || e.rightfulOwner(p, names) != "" {
		return
	}
	sources, routed := e.sourceAddresses(ctx, m)
	for _, source := range sources {
		if p == m.peer.serves && slices.ContainsFunc(uncovered(p.leaf(), names), func(name sans.Name) bool { return !routed || name.Addr() == source }) {
			continue // a missing name is reported already, and adding it may well be enough
		}
		v := replaySourceCheck(ctx, e.resolver, p.leaf(), source)
		if v.unknown != "" {
			e.skipped("whether peers accept %s from %s: %s", p.path, source, v.unknown)
		}
		if v.refusal == "" {
			continue
		}
		d := e.sourceDiagnosis(p, source, v)
		if v.usedDNS && !routed {
			d.warning = true
			d.message += "; DNS may answer otherwise on the members, so run doctor on one"
		}
		e.report(d)
	}
}

func (e *exam) sourceDiagnosis(p *pair, source netip.Addr, v verdict) diagnosis {
	message := fmt.Sprintf("it is presented from %s, and etcd checks that address against its names, %s", source, describeNames(p))
	if v.usedDNS {
		message += "; none resolves to the address or is its PTR record"
	}
	return diagnosis{rule: "peer-source-address", subject: p.path, message: message, symptom: v.refusal, fix: e.renew(p, "--san", source.String())}
}

func (m *member) checksSources() bool {
	return m.peer.demands && m.peer.terminatesTLS() &&
		!m.On("peer-skip-client-san-verification") && !m.On("experimental-peer-skip-client-san-verification")
}

// sourceAddresses returns the addresses that m's connections to its peers come from. On the member itself
// the routing table knows them; elsewhere, the address that it listens on is the best guess.
func (e *exam) sourceAddresses(ctx context.Context, m *member) (sources []netip.Addr, routed bool) {
	own := e.addressesOf(ctx, m.peer.listeners)
	if len(own) == 0 {
		own = e.addressesOf(ctx, m.peer.advertised)
	}
	peers := e.otherPeerURLs(m)
	if len(peers) == 0 && m.Text("discovery-srv") == "" {
		return nil, false
	}
	if remote := slices.DeleteFunc(slices.Clone(own), netip.Addr.IsLoopback); len(remote) > 0 {
		own = remote
	}
	if !m.Copied && slices.ContainsFunc(own, isLocal) && !m.On("experimental-set-member-localaddr") &&
		!strings.Contains(m.Text("feature-gates"), "SetMemberLocalAddr=true") {
		for _, peer := range e.addressesOf(ctx, peers) {
			if source, ok := routeTo(peer); ok && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	if len(sources) > 0 {
		return sources, true
	}
	if len(own) > 0 && own[0].IsLoopback() {
		return nil, false // the guess does not hold: Linux reaches all of 127/8 from 127.0.0.1
	}
	return own[:min(1, len(own))], false
}

// addressesOf returns one address for each URL that has one.
func (e *exam) addressesOf(ctx context.Context, urls []etcdconf.URL) []netip.Addr {
	var addrs []netip.Addr
	for _, u := range urls {
		name, ok := hostOf(u)
		switch {
		case !ok || listensEverywhere(u):
		case name.Kind == sans.IP:
			addrs = append(addrs, name.Addr())
		case e.resolver != nil:
			found := e.resolver.Addresses(ctx, []string{name.Value})[name.Value].Addrs
			addrs = append(addrs, found[:min(1, len(found))]...)
		}
	}
	return addrs
}

// routeTo asks the kernel which address it would send from. Connecting a UDP socket sends nothing.
func routeTo(addr netip.Addr) (netip.Addr, bool) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr, 2380)))
	if err != nil {
		return netip.Addr{}, false
	}
	defer conn.Close()
	return localAddress(conn), true
}

func localAddress(conn net.Conn) netip.Addr {
	local, _ := netip.ParseAddrPort(conn.LocalAddr().String())
	return local.Addr().Unmap().WithZone("")
}
