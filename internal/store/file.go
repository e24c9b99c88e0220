package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/sanmint/sanmint/internal/fault"
)

// Access is the owner, group and mode that a user asked for. A nil field asks for nothing.
type Access struct {
	UID, GID *int
	Mode     *fs.FileMode
}

type attributes struct {
	uid, gid int // -1 leaves the process's own
	mode     fs.FileMode
}

func attributesOf(info fs.FileInfo) attributes {
	found := attributes{-1, -1, info.Mode().Perm()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		found.uid, found.gid = int(stat.Uid), int(stat.Gid)
	}
	return found
}

func defaultAttributes(secret bool) attributes {
	if secret {
		return attributes{-1, -1, 0o600}
	}
	return attributes{-1, -1, 0o644}
}

// over returns base with what the user asked for. A key is never left open to others.
func (a Access) over(base attributes, secret bool) attributes {
	if a.UID != nil {
		base.uid = *a.UID
	}
	if a.GID != nil {
		base.gid = *a.GID
	}
	if a.Mode != nil {
		base.mode = *a.Mode
	}
	if secret {
		base.mode &^= 0o007
	}
	return base
}

// fill gives a new, private file its content and attributes.
func fill(file *os.File, data []byte, wanted attributes) error {
	if (wanted.uid >= 0 && wanted.uid != os.Geteuid()) || (wanted.gid >= 0 && wanted.gid != os.Getegid()) {
		if err := file.Chown(wanted.uid, wanted.gid); err != nil {
			return fault.Errorf("cannot give it to user %d and group %d: %w", wanted.uid, wanted.gid, errors.Unwrap(err)).
				Hint("run as that user, or as root")
		}
	}
	if err := file.Chmod(wanted.mode); err != nil {
		return err
	}
	_, err := file.Write(data)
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
	base := defaultAttributes(secret)
	info, err := replaceable(path)
	if err != nil {
		return err
	}
	if info != nil {
		base = attributesOf(info)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err == nil {
		defer file.Cleanup() //nolint:errcheck // nothing is left to clean once the rename succeeded
		err = fill(file.File, data, access.over(base, secret))
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
