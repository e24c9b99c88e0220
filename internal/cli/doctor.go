package cli

import "github.com/urfave/cli/v2"

func doctorCommands(*console) []*cli.Command { return nil }
