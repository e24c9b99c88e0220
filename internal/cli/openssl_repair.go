package cli

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/standin"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/pkg/opensslconf"
)

func repairCommand(c *console) *cli.Command {
	write := &option.Option{Name: "write", Kind: option.Switch, Help: "replace the file"}
	check := &option.Option{Name: "check", Kind: option.Switch, Help: "only list what is wrong, and exit 1 if anything is"}
	return c.command(definition{
		name: "repair", summary: "mend the names in a broken openssl.conf", arguments: "FILE",
		description: `Moves host names out of IP.n and addresses out of DNS.n, renumbers repeated keys, and removes
empty and boolean entries. Every other byte stays. Prints the mended file, and each change with its line.

Examples:
   sanmint repair openssl.conf > mended.conf
   sanmint repair --write /etc/ssl/etcd/openssl.conf`,
		options: []*option.Option{write, check},
		run: func(ctx context.Context, request engine.Request) error {
			return c.repair(ctx, request.Args, request.Options.On(write), request.Options.On(check))
		},
	})
}

func (c *console) repair(ctx context.Context, args []string, write, check bool) error {
	switch {
	case len(args) != 1:
		return fault.Usagef("repair takes one file").Hint("give its path, or - for standard input")
	case write && (check || args[0] == "-"):
		return fault.Usagef("--write needs a file to replace, and cannot go with --check")
	}
	path := args[0]
	data, err := standin.ReadInput(path, c.stdin, opensslconf.MaxSize)
	if err != nil {
		return err
	}
	// A shell empties the file before sanmint starts, when told to print it into itself.
	if len(data) == 0 {
		return fault.Errorf("%s is empty", path).Hint("to replace a file, give --write; never redirect into it")
	}
	mended, changes, err := opensslconf.Repair(path, data)
	if err = cmp.Or(err, ctx.Err()); err == nil && write && len(changes) > 0 {
		err = store.WriteFile(path, mended, false, store.Access{})
	}
	if err == nil {
		err = c.printChanges(changes, write || check)
	}
	switch {
	case err == nil && check && len(changes) > 0:
		return exitStatus(statusFailed)
	case write || check || c.json:
		return err
	}
	return c.printText(string(mended), err)
}

// printChanges lists the changes as the result, or as notes beside the mended file.
func (c *console) printChanges(changes []opensslconf.Change, asResult bool) error {
	if c.json {
		rows := make([]map[string]any, len(changes))
		for i, change := range changes {
			rows[i] = map[string]any{"file": change.File, "line": change.Line, "problem": change.Problem, "action": change.Action}
		}
		return c.printJSON(map[string]any{"changed": len(changes) > 0, "changes": rows})
	}
	say := c.note
	if asResult {
		say = c.line
	}
	for _, change := range changes {
		say("%s", change)
	}
	if len(changes) == 0 {
		say("nothing to mend")
	}
	return nil
}
