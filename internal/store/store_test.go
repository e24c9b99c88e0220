package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/testkit"
)

func put(t *testing.T, dir *store.Dir, changes ...store.Change) error {
	t.Helper()
	testkit.Must(t, dir.Lock(t.Context()))
	defer dir.Unlock()
	return dir.Update(t.Context(), func(tx *store.Transaction) error { return tx.Put(changes...) })
}

func describe(t *testing.T, dir *store.Dir, name string) string {
	t.Helper()
	info, err := os.Stat(dir.Path(name))
	testkit.Must(t, err)
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d %04o", stat.Uid, stat.Gid, info.Mode().Perm())
}

func TestOwnersAndModes(t *testing.T) {
	if os.Geteuid() != 0 {
		testkit.Unavailable(t, "only root can give files away")
	}
	dir := &store.Dir{Root: t.TempDir()}
	testkit.Must(t, os.Chown(dir.Root, 71, 72))
	replaced := testkit.WriteFile(t, dir.Root, "replaced", "old")
	testkit.Must(t, errors.Join(os.Chown(replaced, 73, 74), os.Chmod(replaced, 0o644)))
	changes := []store.Change{{Name: "a/public"}, {Name: "secret", Class: store.Secret}, {Name: "ca", Class: store.OwnerOnly}, {Name: "replaced", Class: store.Secret}}
	expect := func(want map[string]string) {
		t.Helper()
		for name, attributes := range want {
			if got := describe(t, dir, name); got != attributes {
				t.Errorf("%s: got %s, want %s", name, got, attributes)
			}
		}
	}
	testkit.Must(t, put(t, dir, changes...))
	expect(map[string]string{"a": "71:72 0700", "a/public": "71:72 0644", "secret": "71:72 0600", "replaced": "73:74 0640", ".sanmint/lock": "71:72 0600"})

	var err error
	dir.Access, err = store.ParseAccess("75", "root", "0644", "")
	testkit.Must(t, err)
	testkit.Must(t, put(t, dir, changes...))
	expect(map[string]string{"a/public": "75:0 0644", "secret": "75:0 0640", "ca": "75:0 0600"})
	for _, want := range []bool{true, false} {
		if changed, err := dir.Conform(".", store.Public, false); err != nil || changed != want {
			t.Errorf("Conform: %t, %v; want %t", changed, err, want)
		}
	}
}

func TestTheLockHoldsOthersOff(t *testing.T) {
	root := t.TempDir()
	first, second := &store.Dir{Root: root}, &store.Dir{Root: root}
	testkit.Must(t, first.Lock(t.Context()))
	for _, lock := range []func(context.Context) error{second.Lock, second.LockShared} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if err := lock(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
	first.Unlock()
	testkit.Must(t, second.Lock(t.Context()))
	second.Unlock()
}

func TestAForgedJournalCannotLeaveTheDirectory(t *testing.T) {
	home := t.TempDir()
	outside := testkit.WriteFile(t, home, "outside", "kept")
	dir := &store.Dir{Root: filepath.Join(home, "pki")}
	testkit.WriteFile(t, dir.Root, ".sanmint/stage/1", "forged")
	testkit.WriteFile(t, dir.Root, ".sanmint/stage/journal", `[{"from":"1","to":"../outside"}]`)
	defer dir.Unlock()
	if err := dir.Lock(t.Context()); err == nil || testkit.ReadFile(t, outside) != "kept" {
		t.Fatalf("got %v", err)
	}
}

func TestManyFilesInOneCommit(t *testing.T) {
	dir := &store.Dir{Root: filepath.Join(t.TempDir(), "new", "pki")}
	var changes []store.Change
	for i := range 200 {
		changes = append(changes, store.Change{Name: fmt.Sprintf("hosts/%d/file", i), Data: fmt.Append(nil, i)})
	}
	testkit.Must(t, put(t, dir, changes...))
	for _, change := range changes {
		if got := testkit.ReadFile(t, dir.Path(change.Name)); got != string(change.Data) {
			t.Errorf("%s holds %q", change.Name, got)
		}
	}
}
