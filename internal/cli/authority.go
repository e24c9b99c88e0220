package cli

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/store"
)

func authorityCommands(c *console) []*cli.Command {
	rotate := group("rotate", "replace a CA without downtime, in three steps",
		c.rotation("start", "trust a new CA beside the old one", `Makes the new CA, unless --ca-cert and --ca-key, or --signer, name one.

Examples:
   sanmint ca rotate start -d pki
   sanmint ca rotate start -d pki --signer vault --signer-option mount=pki`),
		c.rotation("switch", "reissue every certificate under the new CA", `Run it once every host trusts both CAs. It needs the CA options that start had.

Example:
   sanmint ca rotate switch -d pki`),
		c.rotation("finish", "stop trusting the old CA", `Run it once every host has its new certificates.

Example:
   sanmint ca rotate finish -d pki`),
		c.rotation("abort", "undo start", `Works until switch has run.

Example:
   sanmint ca rotate abort -d pki`),
		c.command(definition{
			name: "status", summary: "show the CAs, and a rotation's next step", arguments: "[CA]",
			description: "Example:\n   sanmint ca rotate status -d pki", options: []*option.Option{option.Dir}, run: c.rotationStatus,
		}),
	)
	return []*cli.Command{
		group("ca", "manage a CA", rotate),
		c.command(definition{
			name: "revoke", summary: "add a host's certificates, or one file's, to the revocation list", arguments: "HOST|FILE...",
			description: `Lists every unexpired serial that was issued for the keys concerned, in DIR/ca.crl.

Examples:
   sanmint revoke -d pki worker1
   sanmint revoke -d pki pki/admin-etcd1.pem`,
			options: option.ForRevoke, writes: true, run: c.reported(engine.Revoke),
		}),
		c.command(definition{
			name: "export", summary: "pack a key and its certificates for another program", arguments: "NAME",
			description: `Writes a file with mode 0600, in the working directory unless -o names one; -o - prints it.

Examples:
   sanmint export -d pki admin-etcd1 --format pkcs12 --password-file password.txt
   sanmint export -d pki member-etcd1 --format etcd-env -o etcd.env`,
			options: append(slices.Clone(option.ForExport), option.Output), writes: true, run: c.export,
		}),
	}
}

func group(name, summary string, commands ...*cli.Command) *cli.Command {
	return &cli.Command{
		Name: name, Usage: summary, Subcommands: commands, HideHelpCommand: true, Action: needsSubcommand(commands), OnUsageError: usageError,
	}
}

func (c *console) rotation(step, summary, description string) *cli.Command {
	return c.command(definition{
		name: step, summary: summary, arguments: "[CA]", description: description, writes: true,
		options: append(slices.Clone(option.ForRotate), option.CAFingerprint),
		run:     c.reported(rotationStep(step)),
	})
}

func rotationStep(step string) job {
	return func(ctx context.Context, request engine.Request) (*engine.Report, error) {
		request.Args = append([]string{step}, request.Args...)
		return engine.Rotate(ctx, request)
	}
}

func (c *console) rotationStatus(ctx context.Context, request engine.Request) error {
	report, err := rotationStep("status")(ctx, request)
	if err != nil {
		return err
	}
	if !c.json {
		rows := [][]string{{"CA", "FILE", "ROTATION", "EXPIRES", "FINGERPRINT"}}
		for _, ca := range report.Authorities {
			rows = append(rows, []string{ca.Name, ca.File, cmp.Or(ca.Rotation, "none"), pki.Date(ca.NotAfter), ca.Fingerprint})
		}
		c.table(rows)
	}
	return c.printReport(report, true)
}

func (c *console) export(ctx context.Context, request engine.Request) error {
	if request.Options.Text(option.Output) == "-" && c.json {
		return fault.Usagef("--json and -o - both need standard output").Hint("name a file")
	}
	exported, err := engine.Export(ctx, request)
	if err != nil {
		return err
	}
	file := exported.File
	if file == "-" {
		_, err = c.stdout.Write(exported.Data)
		return err
	}
	if err := store.WriteFile(file, exported.Data, true, store.Access{Mode: new(fs.FileMode(0o600))}); err != nil {
		return err
	}
	if c.json {
		return c.printJSON(map[string]any{"changed": true, "file": file})
	}
	c.line("wrote %s", file)
	return nil
}
