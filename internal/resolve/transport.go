package resolve

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
)

const (
	// The largest UDP payload that is not fragmented on common paths (DNS Flag Day 2020).
	udpPayload = 1232
	// The longest wait before a query is also sent to the next server, or sent again.
	maxStagger = time.Second
	// The caps of resolv.conf(5).
	maxAttempts = 5
	maxTimeout  = 30
)

// transport gets one question answered by whichever server can.
type transport struct {
	servers   []string
	tries     int
	patience  time.Duration // for one question, over all its tries
	preferred atomic.Int64  // the server that answered last, so that a dead first one is waited for once
	budget    budget
}

func newTransport(config *dns.ClientConfig, limit time.Duration) *transport {
	attempts := min(config.Attempts, maxAttempts)
	return &transport{
		servers:  config.Servers,
		tries:    attempts * len(config.Servers),
		patience: time.Duration(attempts*min(config.Timeout, maxTimeout)) * time.Second,
		budget:   budget{limited: limit > 0, left: limit},
	}
}

// ask returns a reply whose code is NOERROR or NXDOMAIN with the status Found, or else why there is none.
func (t *transport) ask(ctx context.Context, fqdn string, qtype uint16) (*dns.Msg, Status) {
	patience := t.budget.allow(t.patience)
	if patience <= 0 {
		return nil, Timeout
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, status := t.race(ctx, fqdn, qtype, min(maxStagger, patience/time.Duration(t.tries+1)))
	t.budget.settle(start, status != Timeout && ctx.Err() == nil)
	return reply, status
}

// race starts the tries one after another and leaves the earlier ones listening, so that a lost packet
// costs little and a slow server is still heard.
func (t *transport) race(ctx context.Context, fqdn string, qtype uint16, stagger time.Duration) (*dns.Msg, Status) {
	type outcome struct {
		server int
		reply  *dns.Msg
	}
	outcomes := make(chan outcome, t.tries)
	first, status := int(t.preferred.Load()), Timeout
	for started, ended := 0, 0; ended < t.tries; {
		var next <-chan time.Time
		if started < t.tries {
			server := (first + started) % len(t.servers)
			go func() { outcomes <- outcome{server, exchange(ctx, t.servers[server], fqdn, qtype)} }()
			started++
			next = time.After(stagger)
		}
		select {
		case <-ctx.Done():
			return nil, status
		case <-next:
		case o := <-outcomes:
			ended++
			if o.reply == nil {
				continue
			}
			if conclusive(o.reply) {
				t.preferred.Store(int64(o.server))
				return o.reply, Found
			}
			status = ServFail
		}
	}
	return nil, status
}

func conclusive(reply *dns.Msg) bool {
	if reply.Rcode != dns.RcodeSuccess {
		return reply.Rcode == dns.RcodeNameError
	}
	// An empty reply from a server that neither recurses nor holds the zone is a referral.
	return len(reply.Answer) > 0 || reply.Authoritative || reply.RecursionAvailable
}

// exchange asks one server, and returns nil when no whole reply comes.
func exchange(ctx context.Context, server, fqdn string, qtype uint16) *dns.Msg {
	query := new(dns.Msg).SetQuestion(fqdn, qtype).SetEdns0(udpPayload, false)
	reply, err := send(ctx, "udp", server, query)
	if err == nil && reply.Rcode == dns.RcodeFormatError { // a server without EDNS0 (RFC 6891, section 7)
		query.Extra = nil
		reply, err = send(ctx, "udp", server, query)
	}
	if reply != nil && reply.Truncated { // a reply cut in mid-record comes with an error
		reply, err = send(ctx, "tcp", server, query)
	}
	if err != nil {
		return nil
	}
	return reply
}

func send(ctx context.Context, network, server string, query *dns.Msg) (*dns.Msg, error) {
	deadline, _ := ctx.Deadline()
	client := dns.Client{Net: network, Timeout: time.Until(deadline)}
	conn, err := client.DialContext(ctx, server)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The library heeds a context's deadline, but not its cancellation.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reply, _, err := client.ExchangeWithConnContext(ctx, query, conn)
	if err == nil && len(reply.Question) > 0 && !strings.EqualFold(reply.Question[0].Name, query.Question[0].Name) {
		return nil, errors.New("the reply is to another question")
	}
	return reply, err
}

// budget counts the time spent waiting in vain while no other answer came either. Questions that wait
// side by side are charged once.
type budget struct {
	mu      sync.Mutex
	limited bool
	left    time.Duration
	settled time.Time // the time before this is paid for, or was rewarded with an answer
}

func (b *budget) allow(wanted time.Duration) time.Duration {
	if !b.limited {
		return wanted
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(wanted, b.left)
}

func (b *budget) settle(start time.Time, answered bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if !answered {
		b.left -= min(now.Sub(start), now.Sub(b.settled))
	}
	b.settled = now
}
