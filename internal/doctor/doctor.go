// Package doctor names the cause of an etcd TLS failure, and its fix. It checks etcd's settings, its
// certificates, DNS, a live server and logs against each other, and changes nothing.
package doctor

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/resolve"
)

// What a silent resolver may add to a run.
const dnsBudget = 2500 * time.Millisecond

// Report is the outcome of a run. Its texts hold no control characters, except the line ends in a fix.
type Report struct {
	Findings []finding.Finding `json:"findings"` // errors first
	Checked  []string          `json:"checked"`  // what was examined
	Skipped  []string          `json:"skipped"`  // what could not be, and why
}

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
	if err := e.checkLogs(values.List(Log), stdin); err != nil {
		return nil, err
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

func readConfigs(values option.Values) ([]*etcdconf.Config, error) {
	var readers []func(root string) (*etcdconf.Config, error)
	for _, path := range values.List(Config) {
		readers = append(readers, func(root string) (*etcdconf.Config, error) { return etcdconf.FromFile(path, root) })
	}
	if flags := values.List(EtcdFlags); len(flags) > 0 {
		readers = append(readers, func(root string) (*etcdconf.Config, error) { return etcdconf.FromFlags(flags, root) })
	}
	roots, err := rootsFor(len(readers), values.List(Root))
	if err != nil {
		return nil, err
	}
	if values.IsSet(PID) {
		roots = append(roots, "")
		readers = append(readers, func(string) (*etcdconf.Config, error) { return etcdconf.FromProcess(values.Number(PID)) })
	}
	version, known := etcdconf.ParseVersion(values.Text(EtcdVersion))
	if values.IsSet(EtcdVersion) && (!known || version.Before(3, 4)) {
		return nil, fault.Usagef("%s: %q is not a version from 3.4 on", values.Source(EtcdVersion), values.Text(EtcdVersion)).
			Hint("give what etcd --version prints, such as 3.5.21")
	}
	var configs []*etcdconf.Config
	var faults fault.List
	for i, read := range readers {
		config, err := read(roots[i])
		if faults.Add(err); err != nil {
			continue
		}
		if known {
			config.Version = version
		}
		config.SetVersion(config.Version)
		configs = append(configs, config)
	}
	return configs, faults.Err()
}

func rootsFor(configs int, roots []string) ([]string, error) {
	for _, root := range roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, fault.Errorf("the root %s is not a directory", root).Hint("name the directory that stands for the member's /")
		}
	}
	switch {
	case len(roots) == 0:
		return make([]string, configs), nil
	case len(roots) == configs:
		return slices.Clone(roots), nil
	case len(roots) == 1 && configs > 1:
		return slices.Repeat(roots, configs), nil
	}
	return nil, fault.Usagef("--root was given for %d, but there are %d configurations", len(roots), configs).
		Hint("give one --root for all, or one for each --config, in the same order")
}

// diagnosis is a finding in the making.
type diagnosis struct {
	rule    string
	warning bool
	subject string
	message string
	symptom string
	fix     fix
}

// report keeps a finding, unless the same fix for the same thing has been given: one file often serves
// in several roles.
func (e *exam) report(d diagnosis) {
	f := finding.Finding{
		Rule: d.rule, Severity: finding.Error, Subject: printable(d.subject),
		Message: printable(d.message), Symptom: printable(d.symptom), Fix: d.fix.String(),
	}
	if d.warning {
		f.Severity = finding.Warning
	}
	same := func(old finding.Finding) bool {
		return old.Rule == f.Rule && old.Subject == f.Subject && old.Fix == f.Fix
	}
	if i := slices.IndexFunc(e.Findings, same); i < 0 {
		e.Findings = append(e.Findings, f)
	} else if e.Findings[i].Severity == finding.Warning && !d.warning {
		e.Findings[i] = f
	}
}

func (e *exam) found(rule string) bool {
	return slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { return f.Rule == rule })
}

func (e *exam) hasFinding(p *pair) bool {
	return p != nil && slices.ContainsFunc(e.Findings, func(f finding.Finding) bool {
		return f.Severity == finding.Error && f.Subject == printable(p.path)
	})
}

func (e *exam) checked(format string, args ...any) {
	e.Checked = appendOnce(e.Checked, format, args...)
}

func (e *exam) skipped(format string, args ...any) {
	e.Skipped = appendOnce(e.Skipped, format, args...)
}

func appendOnce(lines []string, format string, args ...any) []string {
	if line := printable(fmt.Sprintf(format, args...)); !slices.Contains(lines, line) {
		return append(lines, line)
	}
	return lines
}

// printable escapes control characters. Certificates, logs and servers are other people's text, which
// must neither steer a terminal nor break out of a comment in a fix.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
