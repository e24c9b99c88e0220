package doctor

import (
	"cmp"
	"net"
	"net/netip"
	"slices"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

// member is one etcd's settings with the files that they name.
type member struct {
	*etcdconf.Config
	client, peer side
}

// side is the TLS set-up of the client ports or of the peer port. Its pairs are nil where etcd does not
// use them, or cannot.
type side struct {
	prefix     string // of its flags
	listeners  []etcdconf.URL
	advertised []etcdconf.URL
	serves     *pair
	dials      *pair  // what etcd presents as a client: to its peers, or from its gateway to itself
	trust      *trust // nil when it cannot be read
	demands    bool   // a client certificate
}

func (e *exam) readMember(config *etcdconf.Config) *member {
	m := &member{Config: config}
	m.client = side{listeners: m.URLs("listen-client-urls", "listen-client-http-urls"), advertised: m.URLs("advertise-client-urls")}
	m.peer = side{prefix: "peer-", listeners: m.URLs("listen-peer-urls"), advertised: m.URLs("initial-advertise-peer-urls")}
	if m.Version.Known() {
		e.checked("member %s (etcd %s) from %s", m.Name(), m.Version, m.Source)
	} else {
		e.checked("member %s from %s", m.Name(), m.Source)
	}
	// A fragment of a command line may name certificates and no listener.
	if len(m.client.listeners) == 0 || anySecure(m.client.listeners, m.URLs("listen-metrics-urls")) {
		e.readSide(m, &m.client)
	}
	if len(m.peer.listeners) == 0 || anySecure(m.peer.listeners, m.peer.advertised, m.URLs("initial-cluster")) {
		e.readSide(m, &m.peer)
	}
	if m.Text("cert-file")+m.Text("peer-cert-file") == "" && !m.client.isAutomatic(m) && !m.peer.isAutomatic(m) {
		e.skipped("the certificates of %s: its settings name none; if a script adds flags, use %s", m.Name(), PID.Flag())
	}
	return m
}

func (e *exam) readSide(m *member, s *side) {
	// A CA file alone makes etcd demand client certificates, whatever --client-cert-auth says.
	s.demands = m.Text(s.prefix+"trusted-ca-file") != "" || m.On(s.prefix+"client-cert-auth")
	if !s.isAutomatic(m) {
		s.trust = e.readTrust(m, m.Setting(s.prefix+"trusted-ca-file"))
	}
	s.serves = e.readPair(m, s, "")
	s.dials = s.serves
	if m.Text(s.prefix+"client-cert-file")+m.Text(s.prefix+"client-key-file") != "" {
		s.dials = e.readPair(m, s, "client-")
	}
}

// isAutomatic reports whether etcd makes its own certificate, and then verifies none.
func (s *side) isAutomatic(m *member) bool {
	return m.On(s.prefix+"auto-tls") && m.Text(s.prefix+"cert-file") == ""
}

// terminatesTLS is false behind a proxy that does, where the advertised names are the proxy's business.
func (s *side) terminatesTLS() bool { return len(s.listeners) == 0 || anySecure(s.listeners) }

func anySecure(lists ...[]etcdconf.URL) bool {
	return slices.ContainsFunc(slices.Concat(lists...), etcdconf.URL.Secure)
}

// others returns the other members that were given and that belong to m's cluster.
func (e *exam) others(m *member) []*member {
	return slices.DeleteFunc(slices.Clone(e.members), func(other *member) bool {
		return other.Name() == m.Name() || (!m.mayKnow(other) && !other.mayKnow(m))
	})
}

// counterparts returns the other members or, where none was given, m itself: its peers are presumably
// set up alike.
func (e *exam) counterparts(m *member) []*member {
	if others := e.others(m); len(others) > 0 {
		return others
	}
	return []*member{m}
}

func (m *member) mayKnow(other *member) bool {
	cluster := m.URLs("initial-cluster")
	return len(cluster) == 0 || slices.ContainsFunc(cluster, func(u etcdconf.URL) bool { return u.Member == other.Name() })
}

// peerURLs returns every URL under which peers look for m.
func (e *exam) peerURLs(m *member) []etcdconf.URL {
	urls := slices.Clone(m.peer.advertised)
	for _, lister := range append(e.others(m), m) {
		for _, u := range lister.URLs("initial-cluster") {
			if u.Member == m.Name() {
				urls = append(urls, u)
			}
		}
	}
	return urls
}

// otherPeerURLs returns the URLs that m dials.
func (e *exam) otherPeerURLs(m *member) []etcdconf.URL {
	urls := slices.DeleteFunc(m.URLs("initial-cluster"), func(u etcdconf.URL) bool { return u.Member == m.Name() })
	for _, other := range e.others(m) {
		for _, u := range other.peer.advertised {
			u.Member = other.Name()
			urls = append(urls, u)
		}
	}
	return urls
}

// hostOf returns the name that a client verifies when it dials the URL.
func hostOf(u etcdconf.URL) (sans.Name, bool) {
	if u.Scheme != "https" && u.Scheme != "http" {
		return sans.Name{}, false
	}
	name, err := sans.Parse(u.Hostname())
	return name, err == nil
}

func listensEverywhere(u etcdconf.URL) bool {
	addr, _ := netip.ParseAddr(cmp.Or(u.Hostname(), "::"))
	return addr.IsUnspecified()
}

// isLocal reports whether this machine has the address.
func isLocal(addr netip.Addr) bool {
	own, _ := net.InterfaceAddrs()
	return addr.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, _ := netip.ParsePrefix(a.String())
		return prefix.Addr() == addr
	})
}
