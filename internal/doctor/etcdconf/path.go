package etcdconf

import (
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/sanmint/sanmint/internal/store"
)

// mount is a directory or file of the host, as a container sees it.
type mount struct{ inside, host string }

// Path returns where this machine has the file that etcd knows by the given path.
func (c *Config) Path(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.workDir, path)
	}
	for _, m := range c.mounts {
		if rest, err := filepath.Rel(m.inside, path); err == nil && filepath.IsLocal(rest) {
			path = filepath.Join(m.host, rest)
			break
		}
	}
	rooted := under(c.root, path)
	if !c.Copied && store.SameFile(rooted, path) { // a sandboxed process's own view is often read-only
		return path
	}
	return rooted
}

// under prefixes a path. An absolute link in a copied tree points into that tree, not to this machine.
func under(root, path string) string {
	if root == "" {
		return path
	}
	if joined, err := securejoin.SecureJoin(root, path); err == nil {
		return joined
	}
	return filepath.Join(root, path)
}
