package resolve

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/miekg/dns"
)

// Target is one host that an SRV record names.
type Target struct {
	Host string // lower case, no trailing dot
	Port uint16
}

// Discovery holds the two SRV record sets from which etcd learns its peers.
type Discovery struct {
	SecureName, PlainName     string // the record names asked
	Secure, Plain             []Target
	SecureStatus, PlainStatus Status
}

// EtcdDiscovery looks up the peers of a domain as etcd does for --discovery-srv and
// --discovery-srv-name. Targets are sorted.
func (r *Resolver) EtcdDiscovery(ctx context.Context, domain, serviceName string) Discovery {
	suffix := "._tcp." + domain
	if serviceName != "" {
		suffix = "-" + serviceName + suffix
	}
	d := Discovery{SecureName: "_etcd-server-ssl" + suffix, PlainName: "_etcd-server" + suffix}
	var wg sync.WaitGroup
	wg.Go(func() { d.Secure, d.SecureStatus = r.targets(ctx, d.SecureName) })
	d.Plain, d.PlainStatus = r.targets(ctx, d.PlainName)
	wg.Wait()
	return d
}

func (r *Resolver) targets(ctx context.Context, name string) ([]Target, Status) {
	found := r.search(name, func(fqdn string) result { return r.follow(ctx, fqdn, dns.TypeSRV) })
	var targets []Target
	for _, record := range found.records {
		// The target "." says that the service is not offered (RFC 2782).
		if srv, ok := record.(*dns.SRV); ok && canonical(srv.Target) != "" {
			targets = append(targets, Target{canonical(srv.Target), srv.Port})
		}
	}
	if found.status == Found && len(targets) == 0 {
		return nil, NoData
	}
	slices.SortFunc(targets, func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	})
	return slices.Compact(targets), found.status
}
