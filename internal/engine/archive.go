package engine

import (
	"fmt"

	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

// freeArchive names a directory for this run's replaced files that no earlier run has used.
func (r *run) freeArchive() string {
	name := spec.ArchiveDir + "/" + r.now().UTC().Format("20060102T150405Z")
	for free, n := name, 2; ; n++ {
		if !r.dir.Exists(free) {
			return free
		}
		free = fmt.Sprintf("%s-%d", name, n)
	}
}

// archived returns the change that copies a file into the archive, or none if it is not there.
func (j *job) archived(name string) ([]store.Change, error) {
	data, err := j.read(name)
	if data == nil {
		return nil, err
	}
	return []store.Change{{Name: j.archive + "/" + name, Data: data, Class: store.OwnerOnly}}, nil
}

// retire moves a file to the archive, unless it is someone else's link.
func (j *job) retire(name string) error {
	if j.dir.Writable(name) != nil {
		return nil //nolint:nilerr // a link is left alone
	}
	copied, err := j.archived(name)
	if len(copied) > 0 {
		j.changes = append(j.changes, copied[0], store.Change{Name: name, Remove: true})
	}
	return err
}
