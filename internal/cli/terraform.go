package cli

import "github.com/urfave/cli/v2"

func terraformCommands(*console) []*cli.Command { return nil }
