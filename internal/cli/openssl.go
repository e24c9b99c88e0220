package cli

import "github.com/urfave/cli/v2"

func opensslCommands(*console) []*cli.Command { return nil }
