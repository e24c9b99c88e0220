// Package store keeps a directory's files safe across concurrent runs, kills and power cuts.
// It locks, stages, syncs, commits and recovers, and knows bytes only.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/sanmint/sanmint/internal/fault"
)

// Private is the subdirectory that holds the lock, the stage and the caller's state.
const Private = ".sanmint"

const (
	lockFile  = Private + "/lock"
	lockRetry = 10 * time.Millisecond
)

// Dir is a directory, which need not exist yet. Its methods take slash-separated paths inside it.
type Dir struct {
	Root   string
	Access Access
	// Intercept, when set, is asked before each operation that changes the disk, and fails it by
	// returning an error.
	Intercept func(operation string) error

	lock *flock.Flock
	// blank is set while List's last finding, that nothing visible is here, stands. It spares a first run its reads.
	blank bool
}

// File is what Read found.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// Path returns a file's path as the user would type it.
func (d *Dir) Path(name string) string { return filepath.Join(d.Root, name) }

// Read returns a file of at most limit bytes, or nil if there is none. It follows links.
func (d *Dir) Read(name string, limit int64) (*File, error) {
	if d.blank && !strings.HasPrefix(name, ".") {
		return nil, nil
	}
	// O_NONBLOCK keeps a FIFO from hanging the run.
	file, err := os.OpenFile(d.Path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a plain file of at most %d bytes", d.Path(name), limit)
	}
	data := make([]byte, info.Size())
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", d.Path(name), err)
	}
	return &File{data, info.Mode().Perm()}, nil
}

// Exists reports whether anything is at name, a dangling link included.
func (d *Dir) Exists(name string) bool {
	_, err := os.Lstat(d.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// IsAlias reports whether name is a link to a file that the directory shows under another name.
func (d *Dir) IsAlias(name string) bool {
	if _, err := os.Readlink(d.Path(name)); err != nil {
		return false
	}
	resolve := func(name string) string {
		full, _ := filepath.Abs(d.Path(name))
		resolved, _ := filepath.EvalSymlinks(full)
		return resolved
	}
	inside, err := filepath.Rel(resolve("."), resolve(name))
	return err == nil && !strings.Contains("/"+inside, "/.")
}

// List returns the files, in order, of the directory and of the subdirectories that descend accepts.
// It leaves out aliases and whatever is hidden.
func (d *Dir) List(descend func(dir string) bool) ([]string, error) {
	var names []string
	d.blank = true
	err := fs.WalkDir(os.DirFS(d.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		d.blank = d.blank && strings.HasPrefix(name, ".")
		switch {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || !descend(name)):
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."):
		case entry.Type().IsRegular(), entry.Type() == fs.ModeSymlink && d.leadsToFile(name) && !d.IsAlias(name):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		d.blank = false
		return names, fault.Errorf("cannot list %s: %w", d.Root, err).Hint("--dir must name a directory that you can read")
	}
	return names, nil
}

func (d *Dir) leadsToFile(name string) bool {
	info, err := os.Stat(d.Path(name))
	return err == nil && info.Mode().IsRegular()
}

// Writable refuses a name that a change would write through a link to reach.
func (d *Dir) Writable(name string) error {
	if err := d.checkParents(name); err != nil {
		return err
	}
	_, err := replaceable(d.Path(name))
	return err
}

func (d *Dir) checkParents(name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(d.Path(dir)); err == nil && !info.IsDir() {
			return notPlain(d.Path(dir))
		}
	}
	return nil
}

// InUse reports whether a run has ever locked the directory.
func (d *Dir) InUse() bool { return d.Exists(lockFile) }

// Lock creates the directory if need be, waits for its turn, and finishes or undoes an interrupted run.
func (d *Dir) Lock(ctx context.Context) error {
	d.blank = false
	if err := d.create(); err != nil {
		return fault.Errorf("cannot create %s: %w", d.Path(Private), err).Hint("check --dir, and that you may write there")
	}
	d.lock = flock.New(d.Path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR|syscall.O_NOFOLLOW))
	if _, err := d.lock.TryLockContext(ctx, lockRetry); err != nil {
		return fault.Errorf("cannot lock %s: %w", d.Root, err).Hint("run as the directory's owner, or as root")
	}
	if err := d.handOver(Private, lockFile); err != nil {
		return err
	}
	return d.recoverStage()
}

// LockShared waits until no run is writing, and holds writers off. It changes nothing, and does
// without the lock where the user may not open it.
func (d *Dir) LockShared(ctx context.Context) error {
	d.lock = flock.New(d.Path(lockFile), flock.SetFlag(os.O_RDONLY))
	_, err := d.lock.TryRLockContext(ctx, lockRetry)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot lock %s: %w", d.Root, err)
	}
	return nil
}

// Unlock releases either lock.
func (d *Dir) Unlock() {
	if d.lock != nil {
		_ = d.lock.Close() // the kernel releases it at exit in any case
	}
}

func (d *Dir) create() error {
	if err := d.intercept("mkdir"); err != nil {
		return err
	}
	if !d.Exists(".") {
		// Only the directory itself is private: its parents must let its owner through.
		if err := os.MkdirAll(filepath.Dir(filepath.Clean(d.Root)), 0o755); err != nil { //nolint:gosec // see above
			return err
		}
	}
	if err := os.MkdirAll(d.Path(Private), 0o700); err != nil {
		return err
	}
	return d.Writable(lockFile)
}

func (d *Dir) intercept(operation string) error {
	if d.Intercept == nil {
		return nil
	}
	return d.Intercept(operation)
}
