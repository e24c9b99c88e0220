package engine

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

// maxScanDepth reaches hosts/HOST/pki/etcd from one directory above.
const maxScanDepth = 5

var backupName = regexp.MustCompile(`(?i)(^|[-_.])(bak|backups?|bkp|old|orig|tmp)([-_.0-9]|$)`)

func isOwnDir(dir string) bool {
	return path.Base(dir) == spec.PendingDir || path.Base(dir) == spec.ArchiveDir
}

func isWithinDepth(dir string) bool { return strings.Count(dir, "/") < maxScanDepth }

// listOwn lists the directory whatever its layout. It passes over, and returns, the subdirectories that
// are named like backups or have a state of their own.
func (j *job) listOwn() (files, others []string, err error) {
	recorded := sync.OnceValue(j.state.Files)
	isHosts := func(dir string) bool {
		i, _ := slices.BinarySearch(recorded(), dir+"/")
		return path.Base(path.Dir(dir)) == "hosts" || (i < len(recorded()) && strings.HasPrefix(recorded()[i], dir+"/"))
	}
	files, err = j.dir.List(func(dir string) bool {
		if apart := isOwnDir(dir) || backupName.MatchString(path.Base(dir)) || j.isAnothersDir(dir); !apart || isHosts(dir) {
			return isWithinDepth(dir)
		}
		if !isOwnDir(dir) && path.Base(dir) != "tmp" { // kubeadm's, and so no news
			others = append(others, strconv.Quote(dir))
		}
		return false
	})
	return files, others, err
}

// isAnothersDir leaves out kubeadm's own subdirectories, in which an earlier run may have been started.
func (j *job) isAnothersDir(dir string) bool {
	isKubeadms := (dir == "pki" || dir == "pki/etcd") && j.dir.Exists("pki/ca.crt") || (dir == "etcd" && j.dir.Exists("ca.crt"))
	return !isKubeadms && j.dir.Exists(dir+"/"+store.Private)
}
