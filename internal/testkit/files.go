package testkit

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Contains fails the test unless text holds every one of the parts.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Fatalf("missing %q in:\n%s", part, text)
		}
	}
}

// WriteFile writes a file, with its directories, and returns its path.
func WriteFile(tb testing.TB, dir, name, content string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	Must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns the content of the file at the joined path.
func ReadFile(tb testing.TB, path ...string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(tb, err)
	return string(data)
}

// Snapshot describes every file under dir by its mode, time and content. Equal snapshots mean that
// nothing was written.
func Snapshot(tb testing.TB, dir string) map[string]string {
	tb.Helper()
	files := map[string]string{}
	Must(tb, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		sum := sha256.Sum256([]byte(ReadFile(tb, dir, path)))
		files[path] = fmt.Sprintf("%v %d %x", info.Mode(), info.ModTime().UnixNano(), sum)
		return nil
	}))
	return files
}

// Unmount undoes a test's mounts. It suits Cleanup, where the test's context has ended.
func Unmount(dirs ...string) {
	for _, dir := range dirs {
		_ = unix.Unmount(dir, 0) // the namespace's end does it in any case
	}
}
