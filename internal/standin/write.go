package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
)

// A run holds the lock for milliseconds.
const (
	lockRetry    = 5 * time.Millisecond
	lockPatience = time.Minute
)

// file is one output, and what is at its path now.
type file struct {
	path   string
	data   []byte
	secret bool

	previous []byte
	existed  bool
}

func isStandardOutput(path string) bool {
	return path == "" || path == "-" || path == "/dev/stdout" || path == "/dev/fd/1"
}

// write saves the key, if there is one to save, and the output: both or neither.
func (r *req) write(key *file, output []byte) error {
	out := &file{path: r.out, data: output}
	switch {
	case isStandardOutput(r.out):
		r.Output, out = output, nil
	case r.out == os.DevNull:
		out = nil
	case key != nil && samePath(key.path, r.out): // openssl appends to the key's file
		key.data, out = append(key.data, output...), nil
	}
	if key != nil && key.path == os.DevNull {
		key = nil
	}
	if key != nil {
		unlock, err := r.lockDirectory(filepath.Dir(key.path))
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := errors.Join(key.inspect(), out.inspect()); err != nil {
		return err
	}
	if out != nil && (bytes.Contains(out.previous, []byte("PRIVATE KEY-----")) || samePath(r.key, r.out)) {
		return fault.Errorf("-out would overwrite the private key in %s", r.out).Hint("name another file")
	}

	backup, err := key.backUp()
	if err == nil {
		err = key.save()
	}
	if err != nil {
		return err
	}
	if err := out.save(); err != nil {
		return errors.Join(err, key.restore())
	}
	if backup != "" {
		r.warn("%s held a key, which is now in %s", key.path, backup)
	}
	return nil
}

// lockDirectory makes runs take turns between reading a key and replacing it. The lock is on the
// directory itself, so that no file is left behind.
func (r *req) lockDirectory(dir string) (unlock func(), err error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	ctx, cancel := context.WithTimeout(r.Context, lockPatience)
	defer cancel()
	switch _, err := lock.TryLockContext(ctx, lockRetry); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fault.Errorf("another program has held a lock on %s for %v", dir, lockPatience).Hint("lslocks shows which one")
	case err != nil && !errors.Is(err, fs.ErrNotExist): // which inspect explains
		return nil, fmt.Errorf("cannot lock the key's directory: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func samePath(a, b string) bool {
	return filepath.Base(a) == filepath.Base(b) && store.SameFile(filepath.Dir(a), filepath.Dir(b))
}

// inspect reads what the file would replace. Like the methods below, it does nothing for a nil file.
func (f *file) inspect() error {
	if f == nil {
		return nil
	}
	info, err := os.Lstat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(f.path)); err != nil {
			return fault.Errorf("cannot write %s: %w", f.path, errors.Unwrap(err)).Hint("make its directory first")
		}
		return nil
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fault.Errorf("%s is not a plain file", f.path).Hint("name a file; for a link, the file that it points to")
	}
	f.existed = true
	f.previous, err = textfile.ReadFileBytes(f.path, pki.MaxFileSize)
	return err
}

// backUp copies what the file would replace to the first free one of PATH.old, PATH.old.2 and so on.
func (f *file) backUp() (string, error) {
	if f == nil || len(f.previous) == 0 || bytes.Equal(f.previous, f.data) {
		return "", nil
	}
	for number, backup := 2, f.path+".old"; ; number++ {
		if _, err := os.Lstat(backup); err == nil {
			backup = fmt.Sprintf("%s.old.%d", f.path, number)
			continue
		}
		if err := store.WriteFile(backup, f.previous, true, store.Access{}); err != nil {
			return "", fmt.Errorf("cannot keep the key in %s: %w", f.path, err)
		}
		return backup, nil
	}
}

func (f *file) save() error {
	if f == nil {
		return nil
	}
	return store.WriteFile(f.path, f.data, f.secret, store.Access{})
}

func (f *file) restore() error {
	switch {
	case f == nil:
		return nil
	case !f.existed:
		return os.Remove(f.path)
	}
	return store.WriteFile(f.path, f.previous, f.secret, store.Access{})
}
