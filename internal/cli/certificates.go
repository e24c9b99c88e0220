package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
)

type job func(context.Context, engine.Request) (*engine.Report, error)

// reported runs a job and prints its report.
func (c *console) reported(run job) func(context.Context, engine.Request) error {
	return func(ctx context.Context, request engine.Request) error {
		report, err := run(ctx, request)
		if err != nil {
			return err
		}
		return c.printReport(report, request.DryRun)
	}
}

func certificateCommands(c *console) []*cli.Command {
	return []*cli.Command{
		c.command(definition{
			name: "issue", summary: "make the CA, keys and certificates, and renew what is due", arguments: "[NAME...]",
			description: `Brings the directory in line with the inventory, and changes nothing that is right already.
With NAME arguments instead of an inventory, makes one certificate for those names.

Examples:
   sanmint issue -i hosts.ini -d pki
   sanmint issue -i hosts.ini -d pki --limit etcd2 --rekey
   sanmint issue -i hosts.ini -d pki --ca-cert corp.pem --ca-key corp-key.pem
   sanmint issue etcd4.example.com 10.0.0.4 -d pki --name member-etcd4`,
			options: option.ForIssue, writes: true, run: c.reported(engine.Issue),
		}),
		c.command(definition{
			name: "plan", summary: "say what issue would do, and why", arguments: "[NAME...]",
			description: `Takes issue's options, and writes nothing.

Example:
   sanmint plan -i hosts.ini -d pki --exit-code`,
			options: append(slices.Clone(option.ForIssue), option.ExitCode), run: c.plan,
		}),
		c.command(definition{
			name: "renew", summary: "sign the certificates in a directory again, with no inventory", arguments: "[CERT...]",
			description: `Keeps each certificate's key, subject, names and lifetime, expired or not. Needs only the
certificates and the CA, and reads kubespray's and kubeadm's directories too.

Examples:
   sanmint renew -d /etc/ssl/etcd/ssl
   sanmint renew -d /etc/kubernetes apiserver --san api.example.com`,
			options: option.ForRenew, writes: true, run: c.reported(engine.Renew),
		}),
		c.command(definition{
			name: "csr", summary: "make keys, requests and openssl.conf, with no CA",
			description: `A rerun keeps the keys, and rewrites only the requests whose names changed.

Example:
   sanmint csr -i hosts.ini -d pki`,
			options: option.ForCSR, writes: true, run: c.reported(engine.CSR),
		}),
		c.command(definition{
			name: "sign", summary: "make certificates for the requests in a directory",
			description: `Needs no leaf key. A request that asks for more than the inventory gives is refused.

Example:
   sanmint sign -i hosts.ini -d requests --ca-cert ca.pem --ca-key ca-key.pem`,
			options: option.ForSign, writes: true, run: c.reported(engine.Sign),
		}),
	}
}

func (c *console) plan(ctx context.Context, request engine.Request) error {
	request.DryRun = true
	report, err := engine.Issue(ctx, request)
	if err == nil {
		err = c.printReport(report, true)
	}
	if err == nil && report.Changed && request.Options.On(option.ExitCode) {
		return exitStatus(statusChangesDue)
	}
	return err
}
