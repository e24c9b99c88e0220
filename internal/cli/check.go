package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
)

func checkCommands(c *console) []*cli.Command {
	return []*cli.Command{c.command(definition{
		name: "check", summary: "report expiry, broken chains and pairs, open keys and drift",
		description: `Exits 1 on an error, which includes an expiry within --warn-days. With an inventory, it also
reports drift, departed hosts, and certificates that have more than they need.

Examples:
   sanmint check -d /etc/ssl/etcd/ssl
   sanmint check -i hosts.ini -d pki --format prometheus`,
		options: append(slices.Clone(option.ForCheck), option.ReportFormat), run: c.check,
	})}
}

func (c *console) check(ctx context.Context, request engine.Request) error {
	format := request.Options.Text(option.ReportFormat)
	c.json = c.json || format == "json"
	result, err := engine.Check(ctx, request)
	if err != nil {
		return err
	}
	c.warn(result.Warnings...)
	switch {
	case c.json:
		err = c.printJSON(result)
	case format == "prometheus":
		c.printMetrics(result, request.Options.Text(option.Dir))
	default:
		c.printInspection(result)
	}
	if err == nil && finding.HasError(result.Findings) {
		return exitStatus(statusFailed)
	}
	return err
}

func (c *console) printInspection(result *engine.Inspection) {
	rules := map[string][]string{}
	for _, f := range result.Findings {
		if !slices.Contains(rules[f.Subject], f.Rule) {
			rules[f.Subject] = append(rules[f.Subject], f.Rule)
		}
	}
	rows := [][]string{{"CERTIFICATE", "EXPIRES", "STATUS"}}
	for _, cert := range result.Certificates {
		status := strings.Join(slices.Concat(rules[cert.Name], rules[cert.File]), ", ")
		if status == "" {
			status = "ok"
		}
		rows = append(rows, []string{cert.Name, pki.Date(cert.NotAfter), status})
	}
	if len(rows) > 1 {
		c.table(rows)
	}
	counts := map[finding.Severity]int{}
	for i, f := range result.Findings {
		counts[f.Severity]++
		c.line("%s [%s] %s", f.Severity, f.Rule, oneLine(strings.TrimPrefix(f.Subject+": "+f.Message, ": ")))
		if i+1 == len(result.Findings) || result.Findings[i+1].Fix != f.Fix {
			c.line("  fix: %s", oneLine(f.Fix))
		}
	}
	c.line("certificates: %d, errors: %d, warnings: %d", len(result.Certificates), counts[finding.Error], counts[finding.Warning])
	if len(result.Certificates) > 0 {
		first := slices.MinFunc(result.Certificates, func(a, b engine.Status) int { return a.NotAfter.Compare(b.NotAfter) })
		c.line("earliest expiry: %s (%s)", pki.Date(first.NotAfter), oneLine(first.Name))
	}
}

// printMetrics writes Prometheus's text format.
func (c *console) printMetrics(result *engine.Inspection, dir string) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	label := func(text string) string { return `"` + escape.Replace(printable(strings.ToValidUTF8(text, "?"))) + `"` }
	fmt.Fprint(c.stdout, "# HELP sanmint_certificate_expiry_timestamp_seconds When the certificate expires.\n",
		"# TYPE sanmint_certificate_expiry_timestamp_seconds gauge\n")
	for _, cert := range result.Certificates {
		fmt.Fprintf(c.stdout, "sanmint_certificate_expiry_timestamp_seconds{dir=%s,name=%s,host=%s,serial=%s} %d\n",
			label(dir), label(cert.Name), label(cert.Host), label(cert.Serial), cert.NotAfter.Unix())
	}
	fmt.Fprint(c.stdout, "# HELP sanmint_findings How many findings sanmint check has.\n", "# TYPE sanmint_findings gauge\n")
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		matching := slices.DeleteFunc(slices.Clone(result.Findings), func(f finding.Finding) bool { return f.Severity != severity })
		fmt.Fprintf(c.stdout, "sanmint_findings{dir=%s,severity=%s} %d\n", label(dir), label(string(severity)), len(matching))
	}
}
