// Command sanmint turns an Ansible inventory into the certificates that a cluster needs.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sanmint/sanmint/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	status := cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
