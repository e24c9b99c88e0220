package modules

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/store"
)

var cliDest = &option.Option{Name: "dest", Path: true, Default: "/usr/local/bin/sanmint", Help: "the `FILE` that the program becomes"}

// cliModule copies the running program, which has crossed the network once already.
func cliModule() *module {
	return &module{name: "cli", options: []*option.Option{cliDest}, run: func(_ context.Context, t *task) (any, error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		program, err := os.ReadFile(self)
		if err != nil {
			return nil, err
		}
		const forAll fs.FileMode = 0o755
		dest := t.values.Text(cliDest)
		if !t.Check {
			if err := os.MkdirAll(filepath.Dir(dest), forAll); err != nil {
				return nil, err
			}
		}
		changed, err := store.Converge(dest, program, false, store.Access{Mode: new(forAll)}, t.Check)
		if !changed {
			return t.touched(nil), err
		}
		return t.touched([]string{dest}), err
	}}
}
