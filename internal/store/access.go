package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/sanmint/sanmint/internal/fault"
)

// Access is the owner, group and modes that a user asked for. A nil field asks for nothing.
type Access struct {
	UID, GID      *int
	Mode, DirMode *fs.FileMode
}

// Class says who may read a file.
type Class int

// The classes.
const (
	Public    Class = iota // 0644
	Secret                 // 0600, and never open to others
	OwnerOnly              // 0600, whatever mode was asked for
)

// ParseAccess takes names or numbers for owner and group, and octal modes. Each may be empty.
func ParseAccess(owner, group, mode, dirMode string) (Access, error) {
	var access Access
	var errs [4]error
	access.UID, errs[0] = parseID("user", owner, func(name string) (string, error) {
		found, err := user.Lookup(name)
		if err != nil {
			return "", err
		}
		return found.Uid, nil
	})
	access.GID, errs[1] = parseID("group", group, func(name string) (string, error) {
		found, err := user.LookupGroup(name)
		if err != nil {
			return "", err
		}
		return found.Gid, nil
	})
	access.Mode, errs[2] = parseMode(mode)
	access.DirMode, errs[3] = parseMode(dirMode)
	return access, errors.Join(errs[:]...)
}

func parseID(kind, name string, lookup func(string) (string, error)) (*int, error) {
	if name == "" {
		return nil, nil
	}
	if digits, err := lookup(name); err == nil {
		name = digits
	}
	id, err := strconv.Atoi(name)
	if err != nil || id < 0 {
		return nil, fault.Errorf("there is no %s %q on this machine", kind, name).Hint("create it first, or give its number")
	}
	return &id, nil
}

func parseMode(text string) (*fs.FileMode, error) {
	if text == "" {
		return nil, nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 9)
	if err != nil || bits&0o400 == 0 {
		return nil, fault.Usagef("%q is not a mode from 0400 to 0777", text).Hint("give it in octal, as 0640 for files or 0750 for directories")
	}
	return new(fs.FileMode(bits)), nil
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

// resolve returns the attributes for a file: those of the one it replaces, else owner's with the
// class's mode; then what the user asked for.
func (a Access) resolve(replaced fs.FileInfo, owner attributes, class Class) attributes {
	result := attributes{owner.uid, owner.gid, 0o600}
	if replaced != nil {
		result = attributesOf(replaced)
	} else if class == Public {
		result.mode = 0o644
	}
	result = a.withOwner(result)
	if a.Mode != nil && class == OwnerOnly {
		result.mode &= 0o600
	} else if a.Mode != nil {
		result.mode = *a.Mode
	}
	if class != Public {
		result.mode &^= 0o007
	}
	return result
}

func (a Access) withOwner(base attributes) attributes {
	if a.UID != nil {
		base.uid = *a.UID
	}
	if a.GID != nil {
		base.gid = *a.GID
	}
	return base
}

// owner returns whom new files belong to. Root gives them to the directory's owner, since that is
// the user who has to read them.
func (d *Dir) owner() attributes {
	owner := attributes{uid: -1, gid: -1, mode: 0o700}
	if info, err := os.Stat(d.Root); err == nil && os.Geteuid() == 0 {
		owner.uid, owner.gid = attributesOf(info).uid, attributesOf(info).gid
	}
	if d.Access.DirMode != nil {
		owner.mode = *d.Access.DirMode
	}
	return d.Access.withOwner(owner)
}

func (a attributes) foreign() bool {
	uid, gid := ownIDs()
	return (a.uid >= 0 && a.uid != uid) || (a.gid >= 0 && a.gid != gid)
}

var ownIDs = sync.OnceValues(func() (uid, gid int) { return os.Geteuid(), os.Getegid() })

// handOver gives the store's own files to the directory's owner, who can then take the lock too.
func (d *Dir) handOver(names ...string) error {
	owner := d.owner()
	if !owner.foreign() || os.Geteuid() != 0 {
		return nil
	}
	for _, name := range names {
		if err := os.Lchown(d.Path(name), owner.uid, owner.gid); err != nil {
			return err
		}
	}
	return nil
}

// Conform gives an existing file or directory what Access asks for. It reports
// whether that differs from what is there, and with dryRun changes nothing.
func (d *Dir) Conform(name string, class Class, dryRun bool) (bool, error) {
	stat := os.Lstat
	if name == "." {
		stat = os.Stat
	}
	info, err := stat(d.Path(name))
	if err != nil || info.Mode()&fs.ModeSymlink != 0 || d.checkParents(name) != nil {
		return false, nil //nolint:nilerr // what is not there has no attributes
	}
	present := attributesOf(info)
	wanted := d.Access.resolve(info, present, class)
	if info.IsDir() {
		if wanted.mode = present.mode; d.Access.DirMode != nil {
			wanted.mode = *d.Access.DirMode
		}
	}
	if wanted == present || dryRun {
		return wanted != present, nil
	}
	if err := errors.Join(os.Chown(d.Path(name), wanted.uid, wanted.gid), os.Chmod(d.Path(name), wanted.mode)); err != nil {
		return false, fmt.Errorf("cannot set the owner and mode: %w", err)
	}
	return true, nil
}
