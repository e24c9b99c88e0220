package doctor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/pkg/sans"
)

// checkDiscovery checks a first boot through --discovery-srv, which every new or replaced member makes.
func (e *exam) checkDiscovery(ctx context.Context, m *member) {
	setting := m.Setting("discovery-srv")
	if setting.Value == "" {
		return
	}
	if m.peer.terminatesTLS() {
		e.checkDomainSAN(m, m.peer.serves)
	}
	if e.resolver == nil {
		e.skipped("the SRV records of %s: DNS is off", setting.Value)
		return
	}
	d := e.resolver.EtcdDiscovery(ctx, setting.Value, m.Text("discovery-srv-name"))
	if d.SecureStatus.Failed() || d.PlainStatus.Failed() {
		e.report(diagnosis{
			rule: "srv-lookup", warning: true, subject: d.SecureName, symptom: "error querying DNS SRV records",
			message: "the record " + max(d.SecureStatus, d.PlainStatus).String(),
			fix: fix{}.note("run doctor on a member, or name the members' DNS server with --resolver").
				note("if that gives the same, mend the DNS server: no new member can start until it answers"),
		})
		return
	}
	e.checked("the SRV records of %s", setting.Value)
	if !anySecure(m.peer.advertised) && len(m.peer.advertised) > 0 {
		e.checkListed(ctx, m, d.PlainName, d.Plain)
		return
	}
	if len(d.Secure) == 0 && len(d.Plain) > 0 {
		e.report(diagnosis{
			rule: "srv-plain-record", subject: d.PlainName,
			message: fmt.Sprintf("%s advertises https, but this record means http peers, and %s %s", m.Name(), d.SecureName, d.SecureStatus),
			symptom: fmt.Sprintf("cannot find local etcd member %q in SRV records, or: error querying DNS SRV records", m.Name()),
			fix:     fix{}.records("add", d.SecureName, d.Plain).records("remove", d.PlainName, d.Plain).restart(),
		})
		return
	}
	if len(d.Plain) > 0 && !m.Version.Before(3, 5) {
		e.report(diagnosis{
			rule: "srv-both-records", warning: !m.Version.Known(), subject: d.PlainName,
			message: fmt.Sprintf("it exists beside %s; from 3.5 on etcd merges the two, and counts each peer again as an http member", d.SecureName),
			symptom: "cluster ID mismatch", fix: fix{}.records("remove", d.PlainName, d.Plain).restart(),
		})
	}
	if own := e.checkListed(ctx, m, d.SecureName, d.Secure); m.peer.terminatesTLS() {
		e.checkNames(m.peer.serves, sans.Without(own, dialled(m.peer.advertised)))
	}
}

// checkDomainSAN checks the certificate that m's peers are served. Without a peer CA, they verify the
// discovery domain in place of the host.
func (e *exam) checkDomainSAN(m *member, p *pair) {
	setting, ca := m.Setting("discovery-srv"), m.Setting("peer-trusted-ca-file")
	domain, err := sans.Parse(setting.Value)
	if p == nil || err != nil || ca.Value != "" || covers(p.leaf(), domain) {
		return
	}
	e.report(diagnosis{
		rule: "srv-domain-san", subject: p.path, symptom: p.leaf().VerifyHostname(domain.Value).Error(),
		message: fmt.Sprintf("it is valid for %s; with %s and no %s, a peer on its first boot verifies the bare domain %s",
			describeNames(p), cite(setting), ca.Label(), domain.Value),
		fix: e.renew(p, "--san", domain.Value).note("or set %s on every member", ca.Label()),
	})
}

// checkListed returns the targets that are m itself. Like etcd, it compares addresses, not names.
func (e *exam) checkListed(ctx context.Context, m *member, record string, targets []resolve.Target) []sans.Name {
	var hosts []string
	for _, target := range targets {
		hosts = append(hosts, target.Host)
	}
	answers := e.resolver.Addresses(ctx, hosts)
	var own []sans.Name
	var wanted []resolve.Target
	unsure := len(m.peer.advertised) == 0
	for _, u := range m.peer.advertised {
		port, _ := strconv.ParseUint(u.Port(), 10, 16)
		wanted = append(wanted, resolve.Target{Host: strings.ToLower(u.Hostname()), Port: uint16(port)})
		addrs := e.addressesOf(ctx, []etcdconf.URL{u})
		for _, target := range targets {
			answer := answers[target.Host]
			unsure = unsure || answer.Status.Failed()
			sameHost := strings.EqualFold(target.Host, u.Hostname()) || (len(addrs) > 0 && slices.Contains(answer.Addrs, addrs[0]))
			if name, err := sans.Parse(target.Host); err == nil && sameHost && uint64(target.Port) == port {
				name.Origin = sans.Origin{Variable: record}
				own = append(own, name)
			}
		}
	}
	if len(own) > 0 || unsure {
		return own
	}
	d := diagnosis{
		rule: "srv-member-missing", subject: record,
		message: fmt.Sprintf("none of its %d targets has the address and port of %s", len(targets), m.peer.advertised[0]),
		symptom: fmt.Sprintf("cannot find local etcd member %q in SRV records", m.Name()),
		fix:     fix{}.records("add", record, wanted),
	}
	if len(targets) == 0 {
		d.message, d.symptom = "there is no such record", "error querying DNS SRV records"
	}
	if name, _ := hostOf(m.peer.advertised[0]); name.Kind == sans.IP {
		d.fix = fix{}.note("in DNS, give %s a record for port %d of a name that resolves to %s", record, wanted[0].Port, name.Value)
	}
	d.fix = d.fix.restart()
	e.report(d)
	return nil
}
