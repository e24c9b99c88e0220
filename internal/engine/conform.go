package engine

import (
	"maps"
	"path"
	"slices"

	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

// conform gives the files that stayed as they were the owner and mode that the user asked for.
func (j *job) conform() error {
	if j.dir.Access == (store.Access{}) {
		return nil
	}
	classes := j.classes()
	for name := range maps.Clone(classes) {
		for dir := path.Dir(name); dir != "." && dir != store.Private; dir = path.Dir(dir) {
			classes[dir] = store.Public
		}
	}
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		changed, err := j.dir.Conform(name, classes[name], j.DryRun)
		if err != nil {
			return err
		}
		if changed {
			j.report.Changed = true
			j.report.Files = append(j.report.Files, FileEntry{name, "chmod"})
		}
	}
	return nil
}

// classes returns every path that the job looks after, and who may read it.
func (j *job) classes() map[string]store.Class {
	classes := map[string]store.Class{".": store.Public, spec.ArchiveDir: store.Public, stateFile: store.OwnerOnly, opensslConf: store.Public}
	for _, t := range j.trust {
		classes[t.Cert], classes[t.CRLFile()] = store.Public, store.Public
		classes[t.Key], classes[t.PendingKey()] = store.OwnerOnly, store.OwnerOnly
	}
	for _, step := range j.steps {
		classes[step.Leaf.Cert], classes[step.Leaf.CSR()] = store.Public, store.Public
		if classes[step.Leaf.Key] = store.Secret; j.hasPending {
			classes[step.Leaf.PendingKey()] = store.Secret
		}
	}
	for _, pair := range j.keyPairs {
		classes[pair.Key], classes[pair.Public] = store.Secret, store.Public
	}
	for _, copied := range j.blueprint.Copies {
		if classes[copied.To] = store.Public; copied.Secret {
			classes[copied.To] = store.OwnerOnly
		}
	}
	return classes
}
