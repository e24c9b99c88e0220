package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	mayRead  fs.FileMode = 4
	mayEnter fs.FileMode = 1
)

// checkPermissions checks that the user of a unit can read the files. Copies have lost their owners.
func (e *exam) checkPermissions(m *member) {
	if m.User == "" || m.Copied {
		return
	}
	account, err := user.Lookup(m.User)
	if err != nil {
		e.skipped("whether the user %s may read the files: %v", m.User, err)
		return
	}
	groups, _ := account.GroupIds() // at worst, only the primary one counts
	groups = append(groups, account.Gid)
	for _, path := range m.files() {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || account.Uid == "0" {
			continue
		}
		if denies(resolved, mayRead, account.Uid, groups) {
			e.reportDenied(m, resolved, "read", fix{}.run("chown", m.User, resolved).and().run("chmod", "u+r", resolved))
		}
		for dir := filepath.Dir(resolved); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if denies(dir, mayEnter, account.Uid, groups) {
				e.reportDenied(m, dir, "enter", fix{}.note("the files in it stay as closed as their own modes say").run("chmod", "a+x", dir))
			}
		}
	}
}

func (e *exam) reportDenied(m *member, path, verb string, f fix) {
	e.report(diagnosis{
		rule: "file-permission", subject: path, symptom: "permission denied", fix: f.restart(),
		message: fmt.Sprintf("etcd runs as %s, who may not %s it", m.User, verb),
	})
}

func (m *member) files() []string {
	var paths []string
	for _, s := range []*side{&m.client, &m.peer} {
		if s.trust != nil && s.trust.path != "" {
			paths = append(paths, s.trust.path)
		}
		for _, p := range []*pair{s.serves, s.dials} {
			if p != nil {
				paths = append(paths, p.path, p.keyPath)
			}
		}
	}
	return paths
}

// denies goes by the mode, and gives a file with an access control list the benefit of the doubt.
func denies(path string, access fs.FileMode, uid string, groups []string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	if _, err := unix.Getxattr(path, "system.posix_acl_access", nil); !ok || err == nil {
		return false
	}
	switch {
	case strconv.FormatUint(uint64(owner.Uid), 10) == uid:
		access <<= 6
	case slices.Contains(groups, strconv.FormatUint(uint64(owner.Gid), 10)):
		access <<= 3
	}
	return info.Mode()&access == 0
}
