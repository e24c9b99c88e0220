// Command sanmint turns an Ansible inventory into the certificates that a cluster needs.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sanmint/sanmint/internal/cli"
	"github.com/sanmint/sanmint/internal/memory"
	"github.com/sanmint/sanmint/modules"
)

func main() {
	memory.Tune(os.Getenv)
	syscall.Umask(syscall.Umask(0o077) & 0o077) // the owner can always use what sanmint makes
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process
	var status int
	if modules.Handles(os.Args[1:]) {
		status = modules.Run(ctx, os.Args[1:], os.Stdin, os.Stdout)
	} else {
		status = cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	}
	stop()
	os.Exit(status)
}
