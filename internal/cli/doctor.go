package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/doctor"
	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
)

func doctorCommands(c *console) []*cli.Command {
	return []*cli.Command{c.command(definition{
		name: "doctor", summary: "say why etcd's TLS fails, and how to fix it", arguments: "[-- ETCD-FLAG…]",
		description: `Checks etcd's settings, its certificates, DNS, a live server and logs against each other.
It changes nothing, and exits 1 on an error.

Examples:
   sanmint doctor --pid "$(pidof -s etcd)"
   sanmint doctor --config /etc/kubernetes/manifests/etcd.yaml
   sanmint doctor --root etcd1 --config /etc/etcd.env --root etcd2 --config /etc/etcd.env
   sanmint doctor --endpoint https://10.0.0.1:2379 --cacert ca.pem --cert admin.pem --key admin-key.pem
   journalctl -u etcd | sanmint doctor --log -
   sanmint doctor -- --cert-file server.pem --key-file server-key.pem --trusted-ca-file ca.pem`,
		options: slices.DeleteFunc(doctor.Options(), func(o *option.Option) bool { return o == doctor.EtcdFlags }),
		run:     c.doctor,
	})}
}

func (c *console) doctor(ctx context.Context, request engine.Request) error {
	if err := request.Options.Set(doctor.EtcdFlags, "etcd's flags", request.Args...); err != nil {
		return err
	}
	report, err := doctor.Run(ctx, request.Options, request.Stdin)
	if err != nil {
		return err
	}
	if c.json {
		err = c.printJSON(report)
	} else {
		c.printDiagnosis(report)
	}
	if err == nil && finding.HasError(report.Findings) {
		return exitStatus(statusFailed)
	}
	return err
}

func (c *console) printDiagnosis(report *doctor.Report) {
	for _, what := range report.Checked {
		c.line("checked %s", what)
	}
	for _, what := range report.Skipped {
		c.line("could not check %s", what)
	}
	counts := map[finding.Severity]int{}
	for _, f := range report.Findings {
		counts[f.Severity]++
		c.line("\n%s [%s] %s\n  %s", f.Severity, f.Rule, f.Subject, f.Message)
		if f.Symptom != "" {
			c.line("  seen as: %s", f.Symptom)
		}
		c.line("  fix:\n    %s", strings.ReplaceAll(f.Fix, "\n", "\n    "))
	}
	if len(report.Findings) == 0 {
		c.line("no findings")
	} else {
		c.line("\nerrors: %d, warnings: %d", counts[finding.Error], counts[finding.Warning])
	}
}
