package cli

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
)

// definition is a command whose flags come from package option.
type definition struct {
	name        string
	summary     string
	arguments   string // as the help shows them; empty when the command takes none
	description string
	options     []*option.Option // --json is added
	writes      bool             // a failure then ends in "nothing was written"
	run         func(ctx context.Context, request engine.Request) error
}

func (c *console) command(def definition) *cli.Command {
	options := append(slices.Clone(def.options), option.JSON)
	command := &cli.Command{
		Name:            def.name,
		Usage:           def.summary,
		ArgsUsage:       def.arguments,
		Description:     def.description,
		HideHelpCommand: true,
		OnUsageError:    usageError,
	}
	for _, o := range options {
		command.Flags = append(command.Flags, flagFor(o))
	}
	command.Action = func(ctx *cli.Context) error {
		values, err := readOptions(ctx, options)
		if err != nil {
			return err
		}
		c.json = values.On(option.JSON)
		if def.arguments == "" && ctx.Args().Present() {
			return fault.Usagef("%s takes no arguments, and got %q", def.name, ctx.Args().First()).Hint("see %s --help", ctx.Command.HelpName)
		}
		c.writing = def.writes
		defer c.endProgress()
		return def.run(ctx.Context, engine.Request{
			Options: values, Args: ctx.Args().Slice(), Stdin: c.stdin, Progress: c.progress(), Prompt: c.prompt(ctx.Context),
		})
	}
	return command
}

// texts collects a flag's values exactly as they were typed.
type texts []string

func (t *texts) String() string { return "" }

// urfave/cli copies a flag to its alias through Serialize and Set. No argument can hold a NUL.
const aliasCopy = "\x00"

func (t *texts) Serialize() string { return aliasCopy }

func (t *texts) Set(text string) error {
	if text != aliasCopy {
		*t = append(*t, text)
	}
	return nil
}

func flagFor(o *option.Option) cli.Flag {
	var aliases []string
	if o.Alias != "" {
		aliases = []string{o.Alias}
	}
	if o.Kind == option.Switch {
		return &cli.BoolFlag{Name: o.Name, Aliases: aliases, Usage: o.Help, DisableDefaultText: true}
	}
	usage := o.Help
	if len(o.Choices) > 0 {
		usage += " [" + strings.Join(o.Choices, ", ") + "]"
	}
	if o.Kind == option.List {
		usage += " (repeatable)"
	}
	return &cli.GenericFlag{Name: o.Name, Aliases: aliases, Usage: usage, Value: &texts{}, DefaultText: o.Default, TakesFile: o.Path}
}

func readOptions(ctx *cli.Context, options []*option.Option) (option.Values, error) {
	values := option.Values{}
	for _, o := range options {
		var given []string
		if o.Kind == option.Switch && ctx.IsSet(o.Name) {
			given = []string{strconv.FormatBool(ctx.Bool(o.Name))}
		} else if collected, ok := ctx.Generic(o.Name).(*texts); ok {
			given = *collected
		}
		// An unset shell variable must not widen a limit to every host, nor turn a CA into a new one.
		if len(given) > 0 && strings.TrimSpace(given[len(given)-1]) == "" && o.Kind != option.List {
			return nil, fault.Usagef("%s is empty", o.Flag()).Hint("give it a value, or leave it out")
		}
		if err := values.Set(o, o.Flag(), given...); err != nil {
			return nil, err
		}
	}
	return values, values.SetFromEnvironment(options, os.Getenv)
}
