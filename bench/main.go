// Command bench times sanmint and its peers side by side, checks what each made, and prints the ratios.
//
//	go run ./bench [SECTION...]
//
// The sections are p256, rsa, rerun, scale, small, commands, inventory, signers and ansible; the default is all.
// The peers come from .ci/install.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/sanmint/sanmint/internal/testkit"
)

type section struct {
	name string
	run  func(*bench)
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(chosen []string) error {
	sections := []section{
		{"p256", p256},
		{"rsa", rsa2048},
		{"rerun", rerun},
		{"scale", scale},
		{"small", small},
		{"commands", commands},
		{"inventory", goBenchmarks("./internal/inventory", "Ansible|Scal")},
		{"signers", goBenchmarks("./test/e2e", "Signers")},
		{"ansible", goBenchmarks("./test/e2e", "Ansible|Playbook")},
	}
	for _, name := range chosen {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("there is no section %q; go doc ./bench lists them", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	work, err := os.MkdirTemp("", "sanmint-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	b := &bench{ctx: ctx, work: work, sanmint: filepath.Join(work, "sanmint")}
	b.exec(testkit.Root(), "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.sanmint, ".")
	b.print("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, s := range sections {
		if len(chosen) == 0 || slices.Contains(chosen, s.name) {
			b.print("\n# %s", s.name)
			s.run(b)
		}
	}
	return b.err
}

// goBenchmarks runs the comparisons that need a test's fixtures.
func goBenchmarks(pkg, pattern string) func(*bench) {
	return func(b *bench) {
		b.print("%s", b.exec(testkit.Root(), "go", "test", "-run=^$", "-bench="+pattern, "-benchtime=1x", "-timeout=2h", pkg).output)
	}
}
