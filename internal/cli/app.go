// Package cli is the command line: it turns arguments into requests, and results into text.
// It is the only package that prints.
package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/version"
)

// The exit statuses.
const (
	statusFailed      = 1
	statusUsage       = 2
	statusChangesDue  = 3
	statusInterrupted = 130 // as a shell reports SIGINT
)

// exitStatus ends a command that has printed all that it has to say.
type exitStatus int

func (exitStatus) Error() string { return "exit status" }

const overview = `Examples:
   sanmint issue -i hosts.ini -d pki     make the CA, keys and certificates; safe to rerun
   sanmint plan -i hosts.ini -d pki      say what issue would change, and why
   sanmint renew -d /etc/ssl/etcd/ssl    sign expired certificates again, with no inventory
   sanmint doctor --config etcd.service  say why etcd's TLS fails

A setting comes from its flag, else SANMINT_<NAME>, else the inventory variable sanmint_<name>.
Exit status: 0 done, 1 failed or found an error, 2 wrong usage.`

// Run executes one command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	console := newConsole(ctx, stdin, stdout, stderr)
	defer console.flush()
	console.json = slices.Contains(args, "--json")
	app := newApp(console)
	if args[len(args)-1] == completionFlag && slices.Contains(args, "--") {
		return 0 // urfave/cli would run the command instead of completing it
	}
	err := app.RunContext(ctx, flagsFirst(app, args))
	if status, ended := errors.AsType[exitStatus](err); ended || err == nil {
		return max(int(status), console.flush())
	}
	if ctx.Err() != nil {
		console.fail(errors.New("interrupted"), err)
		return statusInterrupted
	}
	console.fail(err, err)
	if fault.IsUsage(err) {
		return statusUsage
	}
	return statusFailed
}

func newApp(console *console) *cli.App {
	app := &cli.App{
		Name:        "sanmint",
		Usage:       "certificates for a cluster, from its Ansible inventory",
		UsageText:   "sanmint COMMAND [options]",
		Description: overview,
		Version:     version.Number,
		Commands: slices.Concat(certificateCommands(console), nameCommands(console), checkCommands(console), doctorCommands(console),
			authorityCommands(console), opensslCommands(console), terraformCommands(console), helpCommands(console)),
		Reader:                    console.stdin,
		Writer:                    console.stdout,
		ErrWriter:                 console.stderr,
		EnableBashCompletion:      true,
		DisableSliceFlagSeparator: true, // -i h1, and -e '{"a":1,"b":2}' hold commas
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	app.Action = needsSubcommand(app.Commands)
	return app
}

func usageError(ctx *cli.Context, err error, _ bool) error {
	message := err.Error()
	if name, unknown := strings.CutPrefix(message, "flag provided but not defined: -"); unknown {
		message = "unknown flag " + dashed(name)
	} else if name, lacking := strings.CutPrefix(message, "flag needs an argument: -"); lacking {
		message = dashed(name) + " needs a value"
	}
	return fault.Usagef("%s", message).Hint("see %s --help", ctx.Command.HelpName)
}

func dashed(name string) string { return "--"[:min(len(name), 2)] + name }

// needsSubcommand is the action of a command that only holds others.
func needsSubcommand(commands []*cli.Command) cli.ActionFunc {
	return func(ctx *cli.Context) error {
		if !ctx.Args().Present() {
			if ctx.Command.Name == ctx.App.Name {
				return errors.Join(cli.ShowAppHelp(ctx), exitStatus(statusUsage))
			}
			return errors.Join(cli.ShowSubcommandHelp(ctx), exitStatus(statusUsage))
		}
		names := make([]string, 0, len(commands))
		for _, command := range commands {
			if !command.Hidden {
				names = append(names, command.Name)
			}
		}
		return fault.Usagef("there is no command %q", ctx.Args().First()).Hint("the commands are %s", strings.Join(names, ", "))
	}
}

// flagsFirst moves a command's flags ahead of its arguments, where urfave/cli looks for them.
func flagsFirst(app *cli.App, args []string) []string {
	commands, start := app.Commands, 1
	var command *cli.Command
	for ; start < len(args); start++ {
		i := slices.IndexFunc(commands, func(candidate *cli.Command) bool { return candidate.HasName(args[start]) })
		if i < 0 {
			break
		}
		command = commands[i]
		commands = command.Subcommands
	}
	if command == nil || command.SkipFlagParsing || len(commands) > 0 || args[len(args)-1] == completionFlag {
		return args
	}
	ordered, positional := slices.Clone(args[:start]), []string{"--"}
	for i := start; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(ordered, positional, args[i+1:])
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			positional = append(positional, arg)
		case arg == "--help" || arg == "-h":
			return append(slices.Clone(args[:start]), arg)
		default:
			flag, needsValue := longForm(command, arg)
			if ordered = append(ordered, flag); needsValue && i+1 == len(args) {
				return ordered // so that the parser says what is missing
			} else if needsValue {
				i++
				ordered = append(ordered, args[i])
			}
		}
	}
	return append(ordered, positional...)
}

// longForm spells a flag out, since urfave/cli refuses -i beside --inventory, and reports whether
// the next argument is its value.
func longForm(command *cli.Command, arg string) (flag string, needsValue bool) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	i := slices.IndexFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	if i < 0 {
		return arg, false
	}
	flag = "--" + command.Flags[i].Names()[0]
	if hasValue {
		return flag + "=" + value, false
	}
	_, isSwitch := command.Flags[i].(*cli.BoolFlag)
	return flag, !isSwitch
}
