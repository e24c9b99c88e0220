// Package dnstest is a DNS server on loopback for tests. It answers from zone text, and can misbehave.
package dnstest

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"
)

// Behaviour is how the server treats a query.
type Behaviour int

// The behaviours.
const (
	Answer     Behaviour = iota
	Drop                 // no reply
	DropFirst            // no reply to the first query for each name and type
	DropAAAA             // no reply to AAAA queries
	Truncate             // over UDP, an empty reply that asks for TCP
	Fail                 // SERVFAIL
	Refuse               // REFUSED
	RejectEDNS           // FORMERR for a query with EDNS0
	NoChase              // an alias without the records of its target
)

// Server answers over UDP and TCP on one port until the test ends.
type Server struct {
	Addr string // HOST:PORT, as --resolver takes it

	tb         testing.TB
	mu         sync.Mutex
	records    map[string][]dns.RR
	behaviours map[string]Behaviour
	delay      time.Duration
	queries    map[dns.Question]int
}

// Start serves the zone on a free port of 127.0.0.1. The zone is in master-file syntax, with names
// relative to the root and times to live optional: "etcd1.example.com A 10.0.0.1".
func Start(tb testing.TB, zone string) *Server {
	tb.Helper()
	return StartAt(tb, "127.0.0.1:0", zone)
}

// StartAt is Start on a given address, such as 127.0.0.1:53 inside a namespace.
func StartAt(tb testing.TB, addr, zone string) *Server {
	tb.Helper()
	s := &Server{tb: tb, behaviours: map[string]Behaviour{}, queries: map[dns.Question]int{}}
	s.SetZone(zone)
	udp, tcp := listen(tb, addr)
	s.Addr = tcp.Addr().String()
	for _, server := range []*dns.Server{{PacketConn: udp}, {Listener: tcp}} {
		started := make(chan struct{})
		server.Handler, server.NotifyStartedFunc = dns.HandlerFunc(s.serve), func() { close(started) }
		go func() { _ = server.ActivateAndServe() }()
		<-started
		tb.Cleanup(func() { _ = server.Shutdown() })
	}
	return s
}

// listen tries again when the port that is free for TCP is taken for UDP.
func listen(tb testing.TB, addr string) (net.PacketConn, net.Listener) {
	tb.Helper()
	for try := 0; ; try++ {
		tcp, err := net.Listen("tcp", addr)
		if err != nil {
			tb.Fatal(err)
		}
		udp, err := net.ListenPacket("udp", tcp.Addr().String())
		if err == nil {
			return udp, tcp
		}
		tcp.Close()
		if try == 20 {
			tb.Fatal(err)
		}
	}
}

// SetZone replaces all records.
func (s *Server) SetZone(zone string) {
	s.tb.Helper()
	lines := []string{"$TTL 60"}
	for line := range strings.Lines(zone) {
		lines = append(lines, strings.TrimSpace(line))
	}
	records := map[string][]dns.RR{}
	parser := dns.NewZoneParser(strings.NewReader(strings.Join(lines, "\n")+"\n"), ".", "zone")
	for record, ok := parser.Next(); ok; record, ok = parser.Next() {
		name := dns.CanonicalName(record.Header().Name)
		records[name] = append(records[name], record)
	}
	if err := parser.Err(); err != nil {
		s.tb.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = records
}

// Set changes the behaviour for the names, or with none for every name that has no behaviour of its own.
func (s *Server) Set(behaviour Behaviour, names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(names) == 0 {
		s.behaviours[""] = behaviour
	}
	for _, name := range names {
		s.behaviours[dns.CanonicalName(name)] = behaviour
	}
}

// Delay holds every reply back.
func (s *Server) Delay(delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay = delay
}

// Queries counts the queries of any type for the name, or with "" for all names.
func (s *Server) Queries(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := 0
	for question, count := range s.queries {
		if name == "" || question.Name == dns.CanonicalName(name) {
			total += count
		}
	}
	return total
}

func (s *Server) serve(w dns.ResponseWriter, query *dns.Msg) {
	_, udp := w.RemoteAddr().(*net.UDPAddr)
	s.mu.Lock()
	reply, delay := s.reply(query, udp), s.delay
	s.mu.Unlock()
	if reply == nil {
		return
	}
	if udp {
		size := dns.MinMsgSize
		if edns := query.IsEdns0(); edns != nil {
			size = int(edns.UDPSize())
		}
		reply.Truncate(size)
	}
	time.Sleep(delay)
	_ = w.WriteMsg(reply)
}

func (s *Server) reply(query *dns.Msg, udp bool) *dns.Msg {
	question := query.Question[0]
	question.Name = dns.CanonicalName(question.Name)
	s.queries[question]++
	behaviour, own := s.behaviours[question.Name]
	if !own {
		behaviour = s.behaviours[""]
	}
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	switch {
	case behaviour == Drop,
		behaviour == DropFirst && s.queries[question] == 1,
		behaviour == DropAAAA && question.Qtype == dns.TypeAAAA:
		return nil
	case behaviour == Truncate && udp:
		reply.Truncated = true
	case behaviour == Fail:
		reply.Rcode = dns.RcodeServerFailure
	case behaviour == Refuse:
		reply.Rcode = dns.RcodeRefused
	case behaviour == RejectEDNS && query.IsEdns0() != nil:
		reply.Rcode = dns.RcodeFormatError
	default:
		s.answer(reply, question, behaviour != NoChase)
	}
	return reply
}

func (s *Server) answer(reply *dns.Msg, question dns.Question, chase bool) {
	for name, seen := question.Name, map[string]bool{}; !seen[name]; {
		seen[name] = true
		records, exists := s.records[name]
		if !exists {
			reply.Rcode = dns.RcodeNameError
		}
		for _, record := range records {
			alias, isAlias := record.(*dns.CNAME)
			if isAlias || record.Header().Rrtype == question.Qtype {
				reply.Answer = append(reply.Answer, record)
			}
			if isAlias && chase {
				name = dns.CanonicalName(alias.Target)
			}
		}
	}
}
