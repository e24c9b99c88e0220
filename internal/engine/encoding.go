package engine

import (
	"maps"
	"slices"
	"sync"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/store"
)

// miscoded holds the files that sanmint can read and etcd cannot, each with its content in the form that
// etcd reads. It is safe for concurrent use.
type miscoded struct {
	mutex sync.Mutex
	files map[string]store.Change
}

func (m *miscoded) add(mended store.Change) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.files == nil {
		m.files = map[string]store.Change{}
	}
	m.files[mended.Name] = mended
}

func (m *miscoded) names() []string { return slices.Sorted(maps.Keys(m.files)) }

// noteEncoding looks at a PEM file for byte-order marks and UTF-16, as Windows writes them, and returns
// its content without them.
func (j *job) noteEncoding(file string, data []byte, class store.Class) []byte {
	plain, differs := pki.Plain(data)
	if differs {
		j.miscoded.add(store.Change{Name: file, Data: plain, Class: class})
	}
	return plain
}

// readPlain returns a PEM file as it is once the job has saved it again.
func (j *job) readPlain(file string, class store.Class) ([]byte, error) {
	data, err := j.read(file)
	return j.noteEncoding(file, data, class), err
}

func (j *job) noteTrustEncoding(t *trust) {
	data, _ := j.read(t.Cert)
	j.noteEncoding(t.Cert, data, store.Public)
	if t.CRLIsPEM {
		j.miscoded.add(store.Change{Name: t.CRLFile(), Data: t.CRL.Raw})
	}
}

// planRecoding saves each such file again, unless the job replaces it before then.
func (j *job) planRecoding() {
	var recoded []store.Change
	for _, t := range j.trust {
		if t.rewrite {
			delete(j.miscoded.files, t.Cert)
		}
		if len(j.revoking[t]) > 0 {
			delete(j.miscoded.files, t.CRLFile())
		}
	}
	for _, file := range j.miscoded.names() {
		if j.dir.Writable(file) == nil {
			recoded = append(recoded, j.miscoded.files[file])
			j.report.Files = append(j.report.Files, FileEntry{file, "recode"})
		}
	}
	j.changes = append(recoded, j.changes...)
}
