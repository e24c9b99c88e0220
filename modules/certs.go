package modules

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/store"
)

var gitignore = &option.Option{Name: "gitignore", Kind: option.Switch, Help: "give the directory a .gitignore that keeps all of it out of Git"}

func certsModule() *module {
	return &module{name: "certs", options: offered(option.ForIssue, gitignore), needs: needsHosts, run: func(ctx context.Context, t *task) (any, error) {
		result, err := t.report(ctx, engine.Issue)
		return result, errors.Join(err, t.hideFromGit())
	}}
}

// hideFromGit runs after a failed job too, which may have left a CA behind.
func (t *task) hideFromGit() error {
	dir := &store.Dir{Root: t.values.Text(option.Dir)}
	if !t.values.On(gitignore) || t.Check || !dir.InUse() || dir.Exists(".gitignore") {
		return nil
	}
	return os.WriteFile(filepath.Join(dir.Root, ".gitignore"), []byte("# This directory holds private keys.\n*\n"), 0o600)
}
