// Package resolve asks DNS about names, and tells the ways in which a look-up can fail apart.
package resolve

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
)

// Each name in flight is two queries. dnsmasq drops what it cannot forward past 150 at a time.
const namesInFlight = 32

// Options says whom to ask and how long to wait.
type Options struct {
	// Server is HOST[:PORT]. When it is empty, the system's resolv.conf and hosts file apply.
	Server string
	// Budget, when positive, is the most that an unresponsive resolver may cost over the Resolver's
	// life. Once it is spent, look-ups end at once as Timeout. Waiting for an answer that comes is free.
	Budget time.Duration

	ResolvConf string // default /etc/resolv.conf
	HostsFile  string // default /etc/hosts
	Port       string // of the servers in ResolvConf; default 53
}

// Status is how a look-up ended.
type Status int

// The outcomes. Of two failures, the later one in this list is the one reported.
const (
	Found Status = iota
	NXDomain
	NoData
	ServFail // also REFUSED and other error codes, and an alias loop
	Timeout  // also an unreachable server
)

// String returns a phrase that completes a sentence starting with the name.
func (s Status) String() string {
	switch s {
	case Found:
		return "resolves"
	case NXDomain:
		return "does not exist (NXDOMAIN)"
	case NoData:
		return "has no record of the type asked for (no data)"
	case ServFail:
		return "could not be looked up: the resolver failed or refused (SERVFAIL)"
	default:
		return "could not be looked up: the resolver did not answer (time-out)"
	}
}

// Failed reports whether the look-up says nothing about the name, because the resolver is at fault.
func (s Status) Failed() bool { return s >= ServFail }

// Answer is what a name resolves to. Addrs is empty unless Status is Found.
type Answer struct {
	Status Status
	Addrs  []netip.Addr // sorted
}

// Resolver looks names up. It is safe for concurrent use.
type Resolver struct {
	config    *dns.ClientConfig
	hosts     hostsFile
	transport *transport
	answers   sync.Map // canonical name → func() Answer
}

// New reads the configuration. It sends nothing.
func New(o Options) (*Resolver, error) {
	config, hosts, err := readConfig(o)
	if err != nil {
		return nil, err
	}
	return &Resolver{config: config, hosts: hosts, transport: newTransport(config, o.Budget)}, nil
}

// Addresses looks up the A and AAAA records of all names at once. The result has each name as it was
// given. No name is asked twice in a Resolver's life.
func (r *Resolver) Addresses(ctx context.Context, names []string) map[string]Answer {
	answers := make([]Answer, len(names))
	var group errgroup.Group
	group.SetLimit(namesInFlight)
	for i, name := range names {
		group.Go(func() error {
			name := strings.ToLower(name)
			once, _ := r.answers.LoadOrStore(name, sync.OnceValue(func() Answer { return r.addresses(ctx, name) }))
			answers[i] = once.(func() Answer)()
			return nil
		})
	}
	_ = group.Wait() // a failure is a Status

	byName := make(map[string]Answer, len(names))
	for i, name := range names {
		byName[name] = answers[i]
	}
	return byName
}

func (r *Resolver) addresses(ctx context.Context, name string) Answer {
	if addrs := r.hosts.addrs[canonical(name)]; len(addrs) > 0 {
		return Answer{Addrs: sortedAddrs(addrs)}
	}
	found := r.search(name, func(fqdn string) result {
		var v4 result
		var wg sync.WaitGroup
		wg.Go(func() { v4 = r.follow(ctx, fqdn, dns.TypeA) })
		v6 := r.follow(ctx, fqdn, dns.TypeAAAA)
		wg.Wait()
		return bothFamilies(v4, v6)
	})
	var addrs []netip.Addr
	for _, record := range found.records {
		switch record := record.(type) {
		case *dns.A:
			addrs = appendAddr(addrs, record.A)
		case *dns.AAAA:
			addrs = appendAddr(addrs, record.AAAA)
		}
	}
	return Answer{Status: found.status, Addrs: sortedAddrs(addrs)}
}

// bothFamilies joins the halves of an address look-up. Half an answer would become a certificate that
// lacks addresses, so a failed half fails the whole.
func bothFamilies(v4, v6 result) result {
	worst := max(v4.status, v6.status)
	switch {
	case worst.Failed():
		return result{status: worst}
	case v4.status == Found:
		v4.records = append(v4.records, v6.records...)
		return v4
	case v6.status == Found:
		return v6
	default:
		return result{status: worst}
	}
}

// PTR returns the names of an address, in lower case and without the trailing dot.
func (r *Resolver) PTR(ctx context.Context, addr netip.Addr) ([]string, Status) {
	addr = addr.Unmap().WithZone("")
	if names := r.hosts.names[addr]; len(names) > 0 {
		return slices.Clone(names), Found
	}
	reverse, err := dns.ReverseAddr(addr.String())
	if err != nil {
		return nil, NXDomain
	}
	found := r.follow(ctx, reverse, dns.TypePTR)
	var names []string
	for _, record := range found.records {
		if record, ok := record.(*dns.PTR); ok {
			names = append(names, canonical(record.Ptr))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), found.status
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func appendAddr(addrs []netip.Addr, ip []byte) []netip.Addr {
	if addr, ok := netip.AddrFromSlice(ip); ok {
		return append(addrs, addr.Unmap())
	}
	return addrs
}

func sortedAddrs(addrs []netip.Addr) []netip.Addr {
	return slices.Compact(slices.SortedFunc(slices.Values(addrs), netip.Addr.Compare))
}
