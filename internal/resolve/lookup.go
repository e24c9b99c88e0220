package resolve

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// Recursive resolvers give up on alias chains at about this length.
const maxAliases = 16

// result is the outcome of asking for one type of record.
type result struct {
	status  Status
	records []dns.RR
}

// search tries the name with each suffix of the search list, in the order that ndots gives.
func (r *Resolver) search(name string, ask func(fqdn string) result) result {
	worst := result{status: NXDomain}
	for _, fqdn := range r.config.NameList(name) {
		if _, valid := dns.IsDomainName(fqdn); !valid {
			continue
		}
		// After a failure, a later suffix could answer for another machine than the one meant.
		found := ask(fqdn)
		if found.status == Found || found.status.Failed() {
			return found
		}
		if found.status >= worst.status {
			worst = found
		}
	}
	return worst
}

// follow asks for the records of one full name, through its aliases.
func (r *Resolver) follow(ctx context.Context, fqdn string, qtype uint16) result {
	aliases := 0
	for {
		reply, status := r.transport.ask(ctx, fqdn, qtype)
		if status.Failed() {
			return result{status: status}
		}
		asked := fqdn
		for {
			next := aliasOf(reply, fqdn)
			if next == "" {
				break
			}
			if aliases == maxAliases {
				return result{status: ServFail}
			}
			fqdn, aliases = next, aliases+1
		}
		records := recordsOf(reply, fqdn, qtype)
		switch {
		case len(records) > 0:
			return result{Found, records}
		case reply.Rcode == dns.RcodeNameError:
			return result{status: NXDomain}
		case fqdn == asked:
			return result{status: NoData}
		}
		// The reply ends at an alias, as those of a server that does not recurse do.
	}
}

func aliasOf(reply *dns.Msg, fqdn string) string {
	for _, record := range recordsOf(reply, fqdn, dns.TypeCNAME) {
		if alias, ok := record.(*dns.CNAME); ok {
			return alias.Target
		}
	}
	return ""
}

// recordsOf leaves out whatever else a reply carries: records of other names are no answer.
func recordsOf(reply *dns.Msg, fqdn string, qtype uint16) []dns.RR {
	return slices.DeleteFunc(slices.Clone(reply.Answer), func(record dns.RR) bool {
		return record.Header().Rrtype != qtype || !strings.EqualFold(record.Header().Name, fqdn)
	})
}
