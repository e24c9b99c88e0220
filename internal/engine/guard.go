package engine

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

// guardAgainstSecondCA refuses to start trusting a CA where the files of another exist.
func (j *job) guardAgainstSecondCA(t *trust) error {
	if t.Stored || (!t.create && !t.rewrite) {
		return nil
	}
	files := j.listing
	if !slices.ContainsFunc(j.blueprint.Authorities, func(place *spec.Authority) bool { return j.trust[place].Stored }) {
		// The user may have named the directory above the cluster's.
		deeper, _ := j.dir.List(func(dir string) bool { return !isOwnDir(dir) && isWithinDepth(dir) })
		files = slices.Concat(files, slices.DeleteFunc(deeper, j.isListed))
	}
	for _, file := range files {
		if !j.betraysOtherCA(t, file) {
			continue
		}
		hint := fmt.Sprintf("copy %s back from any member or a backup; for a new cluster, use an empty directory", path.Base(t.Cert))
		if _, _, known := j.blueprint.Layout.Match(file); !known && path.Dir(file) != "." {
			hint = fmt.Sprintf("if that is this cluster's, give -d %s; for a new cluster, use an empty directory", j.dir.Path(path.Dir(file)))
		}
		return fault.Errorf("%s is there, but its CA, %s, is not", j.dir.Path(file), j.dir.Path(t.Cert)).Hint("%s", cmp.Or(j.layoutHint(), hint))
	}
	return nil
}

func (j *job) betraysOtherCA(t *trust, file string) bool {
	pattern, _, known := j.blueprint.Layout.Match(file)
	switch {
	// With several CAs, a file of a known kind speaks only for its own.
	case known && len(j.trust) > 1 && ((pattern.Kind != nil && pattern.Kind.Authority != t.Authority.Authority) || (pattern.Kind == nil && pattern.From != t.Cert)):
		return false
	case slices.ContainsFunc(j.blueprint.Authorities, func(other *spec.Authority) bool { return other.Cert == file || other.Key == file }):
		return false
	case file == t.CRLFile() || path.Base(file) == "ca.key" || path.Base(file) == "ca-key.pem":
		return t.create
	case !mayHoldCertificate(file):
		return false
	}
	chain, err := j.readChain(file)
	damaged := err != nil && known && !j.holdsKey(file) && !t.Exists()
	return damaged || (chain != nil && !j.anyTrusts(chain))
}

// guardReplaced refuses, before any key is made, a job that would write through a link or over a key.
func (j *job) guardReplaced() error {
	var faults fault.List
	for _, step := range j.steps {
		if step.Changes() && step.Current != nil && j.goal != plan.MakeRequests {
			faults.Add(j.checkReplaceable(step.Leaf.Cert))
		}
	}
	for _, place := range j.blueprint.Authorities {
		if j.trust[place].rewrite {
			for _, file := range append([]string{place.Cert}, place.Mirrors...) {
				faults.Add(j.checkReplaceable(file))
			}
		}
	}
	for _, copied := range j.copies {
		if !copied.Secret {
			faults.Add(j.checkReplaceable(copied.To))
		}
	}
	return faults.Err()
}

// checkReplaceable is for a certificate's file. A kubeconfig passes, since its key is encoded, and is kept.
func (r *run) checkReplaceable(file string) error {
	if r.holdsKey(file) {
		return r.misplacedKey(file, spec.KeyFor(file))
	}
	return r.dir.Writable(file)
}

func (r *run) misplacedKey(cert, key string) error {
	return fault.Errorf("%s holds a private key, where only a certificate belongs", r.dir.Path(cert)).
		Hint("move the key to its own file, such as %s", key)
}

// guardOutput refuses to let the file that a user named for some output replace a key or a certificate.
// With overBundle, a leaf that is packed with its key may go, as an earlier export may.
func guardOutput(file string, overBundle bool) error {
	dir := &store.Dir{Root: filepath.Dir(file)}
	present, _ := dir.Read(filepath.Base(file), pki.MaxFileSize)
	if present == nil {
		return nil
	}
	chain, _ := pki.ParseCertificates(present.Data)
	hasKey := pki.HasPrivateKey(present.Data)
	if (chain == nil && !hasKey) || (overBundle && hasKey && chain != nil && !chain[0].IsCA) {
		return nil
	}
	return wouldReplace(file)
}

func wouldReplace(file string) error {
	return fault.Errorf("writing %s would replace a key or a certificate", file).Hint("name another file")
}
