package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/sanmint/sanmint/internal/fault"
)

// fill gives a new, private file its content and attributes.
func fill(file *os.File, content Change, wanted attributes) error {
	if wanted.foreign() {
		if err := file.Chown(wanted.uid, wanted.gid); err != nil {
			return fault.Errorf("cannot give it to user %d and group %d: %w", wanted.uid, wanted.gid, errors.Unwrap(err)).
				Hint("run as that user, or as root")
		}
	}
	if err := file.Chmod(wanted.mode); err != nil {
		return err
	}
	if content.Encode != nil {
		return content.Encode(file)
	}
	_, err := file.Write(content.Data)
	return err
}

// replaceable returns what is at path, or nil. It refuses anything but a plain file.
func replaceable(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, notPlain(path)
	}
	return info, nil
}

func notPlain(path string) error {
	return fault.Errorf("%s is a link or a special file, which sanmint does not write through", path).
		Hint("remove it, or name the place that it points to")
}

// WriteFile replaces one file outside any directory's lock, whole or not at all. A replaced file keeps
// its owner, group and mode. A secret one is 0600 from its first byte.
func WriteFile(path string, data []byte, secret bool, access Access) error {
	replaced, err := replaceable(path)
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err == nil {
		defer file.Cleanup() //nolint:errcheck // nothing is left to clean once the rename succeeded
		err = fill(file.File, Change{Data: data}, access.resolve(replaced, attributes{uid: -1, gid: -1}, classOf(secret)))
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Converge is WriteFile that leaves a file alone if it is right already. It reports whether it is not.
func Converge(path string, data []byte, secret bool, access Access, dryRun bool) (changed bool, err error) {
	dir := &Dir{Root: filepath.Dir(path), Access: access}
	if present, _ := dir.Read(filepath.Base(path), int64(len(data))); present != nil && bytes.Equal(present.Data, data) {
		return dir.Conform(filepath.Base(path), classOf(secret), dryRun)
	}
	if dryRun {
		return true, nil
	}
	return true, WriteFile(path, data, secret, access)
}

func classOf(secret bool) Class {
	if secret {
		return Secret
	}
	return Public
}

// SameFile reports whether two paths lead to one existing file.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
