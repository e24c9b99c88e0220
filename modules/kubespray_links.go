package modules

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

var (
	linkedHost = &option.Option{Name: "host", Help: "the inventory name of this `HOST`"}
	aliases    = &option.Option{Name: "aliases", Kind: option.List, Help: "the hosts whose node-HOST.pem and key are to lead to this host's pair"}
	cniDirs    = &option.Option{
		Name: "cni-dirs", Kind: option.List, Path: true,
		Help: "the directories whose ca_cert.crt, cert.crt and key.pem, where they exist, are hard links to this host's files",
	}
)

func kubesprayLinksModule() *module {
	options := []*option.Option{option.Dir, linkedHost, aliases, cniDirs}
	return &module{name: "kubespray_links", options: options, required: []*option.Option{option.Dir, linkedHost}, run: relink}
}

// link is one name that should lead to a file in the directory.
type link struct {
	path, target string
	hard         bool
}

func nodePair(host string) [2]string {
	cert := "node-" + host + ".pem"
	return [2]string{cert, spec.KeyFor(cert)}
}

func relink(ctx context.Context, t *task) (any, error) {
	dir := &store.Dir{Root: t.values.Text(option.Dir)}
	host := t.values.Text(linkedHost)
	for _, name := range append([]string{host}, t.values.List(aliases)...) {
		if err := spec.CheckFileName(name); err != nil {
			return nil, err
		}
	}
	// A link to a link could close a loop, as after a host was renamed.
	if own := nodePair(host); !dir.Exists(own[0]) || !dir.Exists(own[1]) || dir.IsAlias(own[0]) {
		return t.touched(nil), nil
	}
	due := slices.DeleteFunc(wantedLinks(t, dir, host), func(l link) bool { return l.holds(dir) })
	var paths []string
	for _, l := range due {
		paths = append(paths, l.path)
	}
	if t.Check || len(due) == 0 {
		return t.touched(paths), nil
	}
	defer dir.Unlock()
	if err := dir.Lock(ctx); err != nil {
		return nil, err
	}
	if err := archiveCopies(ctx, dir, due); err != nil {
		return nil, err
	}
	return t.touched(paths), makeLinks(dir, due)
}

func wantedLinks(t *task, dir *store.Dir, host string) (links []link) {
	own := nodePair(host)
	for _, alias := range slices.Compact(slices.Sorted(slices.Values(t.values.List(aliases)))) {
		for i, name := range nodePair(alias) {
			if alias != host {
				links = append(links, link{path: dir.Path(name), target: own[i]})
			}
		}
	}
	for _, cni := range t.values.List(cniDirs) {
		for _, pair := range [][2]string{{"ca_cert.crt", "ca.pem"}, {"cert.crt", own[0]}, {"key.pem", own[1]}} {
			if info, err := os.Lstat(filepath.Join(cni, pair[0])); err == nil && info.Mode().IsRegular() {
				links = append(links, link{path: filepath.Join(cni, pair[0]), target: pair[1], hard: true})
			}
		}
	}
	return links
}

func (l link) holds(dir *store.Dir) bool {
	return store.SameFile(l.path, dir.Path(l.target)) && (l.hard || dir.IsAlias(filepath.Base(l.path)))
}

// makeLinks makes every link under a hidden name first, so that a key and its certificate change back to back.
func makeLinks(dir *store.Dir, links []link) error {
	hidden := func(l link) string { return filepath.Join(filepath.Dir(l.path), ".sanmint-"+filepath.Base(l.path)) }
	for _, l := range links {
		_ = os.Remove(hidden(l)) // left by a run that was killed
		var err error
		if l.hard {
			err = os.Link(dir.Path(l.target), hidden(l))
		} else {
			err = os.Symlink(l.target, hidden(l))
		}
		if err != nil {
			return fmt.Errorf("cannot link %s: %w", l.path, err)
		}
	}
	for _, l := range links {
		if err := os.Rename(hidden(l), l.path); err != nil {
			return err
		}
	}
	return nil
}

// archiveCopies keeps the real copies of other hosts' pairs that kubespray's script puts on etcd members.
func archiveCopies(ctx context.Context, dir *store.Dir, links []link) error {
	var changes []store.Change
	for _, l := range links {
		if name := filepath.Base(l.path); !l.hard && dir.Writable(name) == nil {
			archived, err := archiveOf(dir, name)
			if err != nil {
				return err
			}
			changes = append(changes, archived...)
		}
	}
	return commit(ctx, dir, changes)
}
