package testkit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// The directory that a test binary starts in is its package's, whatever a test changes later.
var startDir, _ = os.Getwd()

var built sync.Map

// Root returns the top of the repository.
func Root() string {
	dir := startDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Sanmint returns the path of the main binary, built from this checkout.
func Sanmint(tb testing.TB) string {
	tb.Helper()
	return Build(tb, ".")
}

// Build returns the binary of a main package, such as "./cmd/sanmint-signer-vault". All test packages
// share one output directory, so that go build links each binary only when its sources changed.
func Build(tb testing.TB, pkg string) string {
	tb.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sanmint-test-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(Root()))))
	binary := filepath.Join(dir, filepath.Base(filepath.Join("sanmint", pkg)))
	if _, done := built.Load(pkg); done {
		return binary
	}
	Must(tb, os.MkdirAll(dir, 0o755))
	lock := flock.New(filepath.Join(dir, "lock"))
	Must(tb, lock.Lock())
	defer lock.Close()
	Run(tb, Root(), "go", "build", "-o", binary, pkg)
	built.Store(pkg, true)
	return binary
}
