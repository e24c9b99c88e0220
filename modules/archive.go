package modules

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

// archiveOf returns the change that keeps a file which is about to be replaced, or none if it is not there.
// The copy is named after its content, so that none ever replaces a different one.
func archiveOf(dir *store.Dir, name string) ([]store.Change, error) {
	file, err := dir.Read(name, pki.MaxFileSize)
	if file == nil {
		return nil, err
	}
	kept := fmt.Sprintf("%s/replaced/%s.%.6x", spec.ArchiveDir, name, sha256.Sum256(file.Data))
	return []store.Change{{Name: kept, Data: file.Data, Class: store.OwnerOnly}}, nil
}

// commit makes the changes, if there are any, in a directory that is locked.
func commit(ctx context.Context, dir *store.Dir, changes []store.Change) error {
	if len(changes) == 0 {
		return nil
	}
	return dir.Update(ctx, func(tx *store.Transaction) error { return tx.Put(changes...) })
}
