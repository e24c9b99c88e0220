package standin

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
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
		// Taking the name first keeps two runs from choosing the same one.
		taken, err := os.OpenFile(backup, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			backup = fmt.Sprintf("%s.old.%d", f.path, number)
			continue
		}
		if err == nil {
			err = errors.Join(taken.Close(), store.WriteFile(backup, f.previous, true, store.Access{}))
		}
		if err != nil {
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
