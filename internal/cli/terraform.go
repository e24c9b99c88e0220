package cli

import (
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/terraform"
)

func terraformCommands(c *console) []*cli.Command {
	return []*cli.Command{c.command(definition{
		name: "terraform", summary: "serve Terraform's external data source: names, openssl.conf and a hash",
		description: `Reads a JSON object of strings, and prints one. Its keys are the flags of sanmint conf with
underscores; inventory may hold the inventory itself, as JSON. Reads no key and writes nothing.

Example:
   data "external" "etcd" {
     program = ["sanmint", "terraform"]
     query   = { inventory = jsonencode({ etcd = { hosts = var.members } }) }
   }`,
		run: c.terraform,
	})}
}

func (c *console) terraform(ctx context.Context, request engine.Request) error {
	if _, typed := terminal(request.Stdin); typed {
		return fault.Usagef("terraform reads a query from standard input").Hint("see sanmint terraform --help")
	}
	result, err := terraform.Serve(ctx, request.Stdin, os.Getenv)
	if err != nil {
		return err
	}
	return c.printJSON(result)
}
