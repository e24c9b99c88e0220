// Package doctor names the cause of an etcd TLS failure, and its fix. It checks etcd's settings, its
// certificates, DNS, a live server and logs against each other, and changes nothing.
package doctor

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/resolve"
)

// What a silent resolver may add to a run.
const dnsBudget = 2500 * time.Millisecond

// exam is one run.
type exam struct {
	Report
	now      time.Time
	resolver *resolve.Resolver // nil when DNS is off
	members  []*member
	caller   *pair  // --cert and --key
	callerCA *trust // --cacert
	faults   fault.List
}

// Run examines what the options name. An error means that the input could not be read; what is wrong
// with etcd is in the report. Only the log "-" reads stdin.
func Run(ctx context.Context, values option.Values, stdin io.Reader) (*Report, error) {
	if !slices.ContainsFunc([]*option.Option{Config, PID, EtcdFlags, Endpoint, Log}, values.IsSet) {
		return nil, fault.Usagef("there is nothing to examine").
			Hint("give --config FILE, --pid ID, --endpoint URL, --log FILE, or etcd's flags after --")
	}
	e := &exam{Report: Report{[]finding.Finding{}, []string{}, []string{}}, now: time.Now()}
	configs, err := readConfigs(values)
	if err != nil {
		return nil, err
	}
	endpoints, err := parseEndpoints(values.List(Endpoint))
	if err != nil {
		return nil, err
	}
	if values.Text(Resolve) != "off" {
		if e.resolver, err = resolve.New(resolve.Options{Server: values.Text(option.Resolver), Budget: dnsBudget}); err != nil {
			return nil, err
		}
	}
	if err := e.readCaller(values); err != nil {
		return nil, err
	}
	for _, config := range configs {
		e.members = append(e.members, e.readMember(config))
	}
	if err := e.faults.Err(); err != nil {
		return nil, err
	}

	probes := e.probeAll(ctx, endpoints) // first, since a server tells its version
	for _, m := range e.members {
		e.checkMember(ctx, m)
	}
	for _, p := range probes {
		e.checkEndpoint(ctx, p)
	}
	for _, path := range values.List(Log) {
		if err := e.checkLog(ctx, path, stdin); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(e.Findings, func(a, b finding.Finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	return &e.Report, ctx.Err()
}

func (e *exam) checkMember(ctx context.Context, m *member) {
	e.checkSettings(m)
	e.checkSchemes(m, &m.client, m.client.advertised)
	e.checkSchemes(m, &m.peer, e.peerURLs(m))
	e.checkPermissions(m)
	e.checkServer(m)
	e.checkGateway(m)
	e.checkPeer(m)
	e.checkAllowedNames(m)
	e.checkRevocation(m)
	e.checkDiscovery(ctx, m)
	e.checkPeerSource(ctx, m)
	e.checkCaller(m)
	e.checkRestart(m)
}
