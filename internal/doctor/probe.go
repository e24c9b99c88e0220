package doctor

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/sans"
)

const (
	// For each request. etcd's own default for a dial is 2 s, and for a command 5 s.
	probeTimeout = 5 * time.Second
	maxReply     = 64 << 10
	// Counts the keys called "sanmint" from the member's own copy, so it reads no value and needs no leader.
	gatewayQuery = `{"key":"c2FubWludA==","count_only":true,"serializable":true}`
)

// probe is what one endpoint showed.
type probe struct {
	url       etcdconf.URL
	member    *member // whose URL it is, if that member was given
	side      *side
	direct    bool  // it is etcd's own listener, not a proxy's
	presented *pair // nil when doctor had no certificate to present

	version exchange
	gateway *exchange // nil when it was not asked
	// Whether the port speaks the scheme that the URL does not have.
	speaksTLS, speaksPlain bool
}

// exchange is one request over a connection of its own.
type exchange struct {
	source   netip.Addr // invalid when nothing accepted the connection
	chain    []*x509.Certificate
	demanded bool     // a client certificate
	accepted [][]byte // the subjects of the CAs that the server accepts
	status   int
	body     string
	err      error
}

func parseEndpoints(texts []string) ([]etcdconf.URL, error) {
	var urls []etcdconf.URL
	for text := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "https://" + text
		}
		u, err := url.Parse(text)
		if err == nil && u.User != nil {
			return nil, fault.Usagef("the endpoint %s holds a user name", u.Host).Hint("leave it out: doctor does not log in")
		}
		if err == nil {
			_, err = sans.Parse(u.Hostname())
		}
		if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Port() == "" {
			return nil, fault.Usagef("the endpoint %q is not an http or https URL with a port", sans.Redact(text)).
				Hint("write it as https://HOST:2379, with an IPv6 address in brackets")
		}
		urls = append(urls, etcdconf.URL{URL: &url.URL{Scheme: u.Scheme, Host: u.Host}})
	}
	return urls, nil
}

func (e *exam) probeAll(ctx context.Context, urls []etcdconf.URL) []*probe {
	var probes []*probe
	var wg sync.WaitGroup
	for _, u := range urls {
		p := &probe{url: u, presented: e.caller}
		e.attribute(p)
		if p.presented == nil && p.side != nil {
			p.presented = e.borrow(p)
		}
		probes = append(probes, p)
		wg.Go(func() { e.probe(ctx, p) })
	}
	wg.Wait()
	for _, p := range probes {
		var reply struct{ Etcdserver string }
		if json.Unmarshal([]byte(p.version.body), &reply) != nil || p.member == nil || p.member.Version.Known() {
			continue
		}
		if version, ok := etcdconf.ParseVersion(reply.Etcdserver); ok {
			p.member.SetVersion(version)
		}
	}
	return probes
}

// attribute finds the member and side that an endpoint belongs to.
func (e *exam) attribute(p *probe) {
	name, _ := hostOf(p.url)
	same := func(u etcdconf.URL) bool {
		return u.Port() == p.url.Port() && strings.EqualFold(u.Hostname(), p.url.Hostname())
	}
	onPort := func(u etcdconf.URL) bool { return u.Port() == p.url.Port() && u.Secure() }
	local := func(u etcdconf.URL) bool { // loopback is every member's own address, so it tells none apart
		host, _ := hostOf(u)
		return len(e.members) == 1 && name.IsLoopback() && onPort(u) && (listensEverywhere(u) || host.IsLoopback())
	}
	for _, m := range e.members {
		for _, s := range []*side{&m.client, &m.peer} {
			urls := slices.Concat(s.listeners, s.advertised)
			if slices.ContainsFunc(urls, same) || slices.ContainsFunc(s.listeners, local) {
				p.member, p.side, p.direct = m, s, slices.ContainsFunc(s.listeners, onPort)
				return
			}
		}
	}
}

// borrow returns a certificate of the member's own that the endpoint ought to accept, going by the files.
func (e *exam) borrow(p *probe) *pair {
	for _, own := range []*pair{p.side.dials, p.member.peer.dials} {
		if own == nil || own.identity == nil || p.side.trust == nil || p.side.trust.path == "" ||
			!pki.Permits(own.leaf(), x509.ExtKeyUsageClientAuth) || e.now.After(own.leaf().NotAfter) || e.now.Before(own.leaf().NotBefore) {
			continue
		}
		if _, err := e.verify(own, p.side.trust.pool()); err == nil {
			return own
		}
	}
	return nil
}

func (p *probe) isPeerPort() bool { return p.member != nil && p.side == &p.member.peer }

func (e *exam) probe(ctx context.Context, p *probe) {
	p.version = e.request(ctx, p, http.MethodGet, p.url.String()+"/version", "")
	switch {
	case p.version.err == nil && p.url.Secure() && !p.isPeerPort():
		gateway := e.request(ctx, p, http.MethodPost, p.url.String()+"/v3/kv/range", gatewayQuery)
		p.gateway = &gateway
	case p.version.status != http.StatusOK && p.version.source.IsValid() && !p.url.Secure():
		p.speaksTLS = e.request(ctx, p, http.MethodGet, "https://"+p.url.Host+"/version", "").chain != nil
	case p.version.chain == nil && p.version.source.IsValid() && p.url.Secure() && !errors.Is(p.version.err, context.DeadlineExceeded):
		p.speaksPlain = e.request(ctx, p, http.MethodGet, "http://"+p.url.Host+"/version", "").status == http.StatusOK
	}
}

// request speaks HTTP/1.1, which the peer port needs. It uses no proxy and follows no redirect, so it
// reaches only the endpoint that was named.
func (e *exam) request(ctx context.Context, p *probe, method, target, body string) exchange {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var x exchange
	request, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	if err != nil {
		return exchange{err: err}
	}
	conn, err := e.dial(ctx, p.url)
	if err != nil {
		return exchange{err: err}
	}
	defer conn.Close()
	x.source = localAddress(conn)
	if request.URL.Scheme == "https" {
		secured := tls.Client(conn, x.observer(p))
		if x.err = secured.HandshakeContext(ctx); x.err != nil {
			return x
		}
		conn = secured
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	// With TLS 1.3 a refusal follows the handshake, so a failed write is explained by the read.
	writeErr := request.Write(conn)
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxReply)), request)
	if err != nil {
		x.err = cmp.Or(err, writeErr)
		return x
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body) // the status and the start of the text are enough
	x.status, x.body = response.StatusCode, strings.TrimSpace(string(data))
	return x
}

// observer accepts any server and records what it shows. The rules judge it afterwards.
func (x *exchange) observer(p *probe) *tls.Config {
	return &tls.Config{
		ServerName:         p.url.Hostname(),
		InsecureSkipVerify: true, //nolint:gosec // a bad certificate is what is being looked for, and nothing secret is sent
		VerifyConnection: func(state tls.ConnectionState) error {
			x.chain = state.PeerCertificates
			return nil
		},
		GetClientCertificate: func(info *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			x.demanded, x.accepted = true, info.AcceptableCAs
			if p.presented == nil || p.presented.identity == nil {
				return &tls.Certificate{}, nil
			}
			return p.presented.identity, nil
		},
	}
}

// dial looks the host up with the resolver that the rules use, so that --resolver holds for endpoints too.
func (e *exam) dial(ctx context.Context, u etcdconf.URL) (net.Conn, error) {
	var dialer net.Dialer
	name, _ := hostOf(u)
	if e.resolver == nil || name.Kind == sans.IP || name.IsLoopback() {
		return dialer.DialContext(ctx, "tcp", u.Host)
	}
	answer := e.resolver.Addresses(ctx, []string{name.Value})[name.Value]
	err := errors.New(name.Value + " " + answer.Status.String())
	dialer.Timeout = probeTimeout / time.Duration(min(max(len(answer.Addrs), 1), 3))
	for _, addr := range answer.Addrs {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(addr.String(), u.Port())); err == nil {
			return conn, nil
		}
	}
	return nil, err
}
