package engine_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/testkit"
)

// BenchmarkIssue is for profiling; go run ./bench makes the comparisons.
func BenchmarkIssue(b *testing.B) {
	for _, hosts := range []int{3, 1000} {
		text := []byte("[etcd]\n")
		for i := range hosts {
			text = fmt.Appendf(text, "h%d ip=10.0.%d.%d\n", i, i/256, i%256)
		}
		inventory := testkit.WriteFile(b, b.TempDir(), "hosts.ini", string(text))
		issue := func(b *testing.B, dir string) {
			b.Helper()
			values := option.Values{}
			for o, text := range map[*option.Option]string{option.Inventories: inventory, option.Dir: dir, option.Profile: "hosts", option.Resolve: "off"} {
				testkit.Must(b, values.Set(o, o.Flag(), text))
			}
			_, err := engine.Issue(b.Context(), engine.Request{Options: values})
			testkit.Must(b, err)
		}
		b.Run(fmt.Sprint("first/", hosts), func(b *testing.B) {
			for b.Loop() {
				issue(b, filepath.Join(b.TempDir(), "pki"))
			}
		})
		b.Run(fmt.Sprint("rerun/", hosts), func(b *testing.B) {
			dir := b.TempDir()
			issue(b, dir)
			for b.Loop() {
				issue(b, dir)
			}
		})
	}
}
