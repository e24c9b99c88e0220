package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/standin"
)

// statusUnknownToScript is how kubespray's script exits on an argument that it does not know.
const statusUnknownToScript = 3

func opensslCommands(c *console) []*cli.Command {
	return []*cli.Command{reqCommand(c), etcdScriptCommand(c), repairCommand(c)}
}

const reqHelp = `Gives the subject and extensions that openssl req gives, and reads a host name under IP.n as a DNS name.
It never asks a question, and refuses any flag that is not listed here.

   -new                   make a request
   -x509, -days N         make a self-signed certificate instead; 30 days by default
   -key FILE              use this key
   -passin SOURCE         its passphrase: file:PATH, env:NAME, fd:N, stdin or pass:TEXT
   -newkey TYPE           make a key: rsa[:BITS], ec[:PARAMETER-FILE] or ed25519
   -pkeyopt NAME:VALUE    rsa_keygen_bits:BITS or ec_paramgen_curve:CURVE
   -keyout FILE           save the key here; one that is there already is kept in FILE.old
   -nodes, -noenc         save it unencrypted
   -out FILE              write here, not to standard output
   -outform PEM|DER
   -subj /TYPE=VALUE...   the subject, in place of the file's
   -utf8                  read the subject as UTF-8
   -batch                 take the file's default answers
   -config FILE           the openssl.conf; else $OPENSSL_CONF, else built-in defaults
   -section NAME          the section to read in place of [req]
   -reqexts, -extensions NAME   the section of extensions
   -addext KEY=VALUE      one more extension (repeatable)
   -sha256, -sha384, -sha512

Examples:
   sanmint req -new -key etcd1-key.pem -out etcd1.csr -subj /CN=etcd1 -config openssl.conf
   sanmint req -x509 -newkey rsa:2048 -nodes -keyout ca-key.pem -out ca.pem -subj /CN=etcd-ca -days 3650`

func reqCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "req", Usage: "stand in for openssl req", ArgsUsage: "FLAG...", Description: reqHelp,
		SkipFlagParsing: true, HideHelp: true, Action: c.req,
	}
}

func (c *console) req(ctx *cli.Context) error {
	flags, err := standin.ParseReqFlags(ctx.Args().Slice())
	if errors.Is(err, flag.ErrHelp) {
		return cli.ShowCommandHelp(ctx.Lineage()[1], ctx.Command.Name)
	}
	if err != nil {
		return err
	}
	result, err := standin.Req(flags, standin.Process{Context: ctx.Context, Stdin: c.stdin, LookupEnv: os.LookupEnv, Now: time.Now()})
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings { // all of them, since req has no --json to list the rest
		c.warn(warning)
	}
	return c.printText(string(result.Output), nil)
}

func etcdScriptCommand(c *console) *cli.Command {
	config := &option.Option{Name: "config", Alias: "f", Path: true, Help: "the openssl.conf `FILE`"}
	dir := &option.Option{Name: "ssldir", Alias: "d", Path: true, Default: "/etc/ssl/etcd", Help: option.Dir.Help}
	keySize := &option.Option{
		Name: "key-size", Kind: option.Number, Min: standin.MinRSABits, Max: standin.MaxRSABits, Default: "2048",
		Help: "the size, in `BITS`, of new RSA keys",
	}
	days := &option.Option{
		Name: "days", Kind: option.Number, Min: 1, Max: option.Days.Max, Default: "36500",
		Help: "the lifetime, in `DAYS`, of a new CA and of new leaves",
	}
	converge := func(ctx context.Context, request engine.Request) (*engine.Report, error) {
		given := request.Options
		if !given.IsSet(config) {
			return nil, fault.Usagef("the openssl configuration file is missing").Hint("give -f openssl.conf")
		}
		blueprint, warnings, err := standin.EtcdScript{
			Config: given.Text(config), Masters: os.Getenv("MASTERS"), Hosts: os.Getenv("HOSTS"),
			KeyBits: given.Number(keySize), Days: given.Number(days),
		}.Blueprint()
		if err == nil {
			err = given.Set(option.Dir, dir.Flag(), given.Text(dir))
		}
		if err != nil {
			return nil, err
		}
		report, err := engine.Converge(ctx, request, blueprint)
		if err == nil {
			report.Warnings = append(report.Warnings, warnings...)
		}
		return report, err
	}
	return withScriptStatuses(c, c.command(definition{
		name: "make-ssl-etcd", summary: "stand in for kubespray's make-ssl-etcd.sh",
		description: `Makes member-HOST.pem and admin-HOST.pem for each host in $MASTERS, and node-HOST.pem for each in $HOSTS,
with the extensions of the file's [ssl_client] section. It keeps the CA, the keys, and what is right already.

Example:
   MASTERS="etcd1 etcd2" HOSTS=master1 sanmint make-ssl-etcd -f openssl.conf -d /etc/ssl/etcd/ssl`,
		options: []*option.Option{
			config, dir, keySize, days, option.Rekey, option.PruneNames, option.CAFingerprint, option.CAKey, option.CAPassphraseFile,
			option.Signer, option.SignerOption, option.SignerSHA256, option.SignerTimeout,
		},
		writes: true, run: c.reported(converge),
	}))
}

// withScriptStatuses makes a command exit as kubespray's script does: 3 for an unknown argument,
// and 1 for any other wrong usage.
func withScriptStatuses(c *console, command *cli.Command) *cli.Command {
	exit := func(err error, unknown bool) error {
		if !fault.IsUsage(err) {
			return err
		}
		if c.fail(err, err); unknown {
			return exitStatus(statusUnknownToScript)
		}
		return exitStatus(statusFailed)
	}
	action := command.Action
	command.Action = func(ctx *cli.Context) error { return exit(action(ctx), ctx.Args().Present()) }
	command.OnUsageError = func(ctx *cli.Context, err error, nested bool) error {
		return exit(usageError(ctx, err, nested), !strings.HasPrefix(err.Error(), "flag needs an argument"))
	}
	return command
}
