package doctor

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/textfile"
)

// certFile is a file of certificates that a fix may be able to use.
type certFile struct {
	path  string
	certs []*x509.Certificate
}

// filesIn returns the regular files in dir that are named like certificates or keys.
func filesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a fix does without what cannot be read
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !slices.Contains([]string{".pem", ".crt", ".cer", ".cert", ".key"}, filepath.Ext(path)) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

// certificatesIn leaves out files that also hold a key, which must not be copied about.
func certificatesIn(dir string) []certFile {
	var files []certFile
	for _, path := range filesIn(dir) {
		data, _ := textfile.ReadFileBytes(path, pki.MaxFileSize)
		if certs, err := pki.ParseCertificates(data); err == nil && !pki.HasPrivateKey(data) {
			files = append(files, certFile{path, certs})
		}
	}
	return files
}

// keyBeside returns the key file that goes with a certificate by its name, and whether it exists.
func keyBeside(cert string) (string, bool) {
	for _, key := range []string{spec.KeyFor(cert), spec.Stem(cert) + ".key", spec.Stem(cert) + "-key" + filepath.Ext(cert)} {
		if exists(key) {
			return key, true
		}
	}
	return spec.KeyFor(cert), false
}

// besideSetting returns the path by which etcd knows a file in the same directory as the setting's.
func besideSetting(setting etcdconf.Setting, path string) string {
	return filepath.Join(filepath.Dir(setting.Value), filepath.Base(path))
}

// issuerOf returns the file with the CA that signed cert, if there is one beside p or beside a CA file.
// One whose key lies there too is preferred.
func (e *exam) issuerOf(cert *x509.Certificate, p *pair) (certFile, bool) {
	var dirs []string
	if !p.served {
		dirs = append(dirs, filepath.Dir(p.path))
	}
	for _, t := range append([]*trust{e.trustOf(p)}, e.trusts()...) {
		if t != nil && t.path != "" && !slices.Contains(dirs, filepath.Dir(t.path)) {
			dirs = append(dirs, filepath.Dir(t.path))
		}
	}
	var best certFile
	for _, dir := range dirs {
		for _, file := range certificatesIn(dir) {
			if !file.certs[0].IsCA || !slices.ContainsFunc(file.certs, func(ca *x509.Certificate) bool { return pki.IssuedBy(cert, ca) }) {
				continue
			}
			if _, hasKey := keyBeside(file.path); hasKey {
				return file, true
			}
			if best.path == "" {
				best = file
			}
		}
	}
	return best, best.path != ""
}

func (e *exam) trusts() []*trust {
	trusts := []*trust{e.callerCA}
	for _, m := range e.members {
		trusts = append(trusts, m.client.trust, m.peer.trust)
	}
	return trusts
}

// trustOf returns the CA file that p most probably has to chain to, or nil.
func (e *exam) trustOf(p *pair) *trust {
	switch {
	case p.side != nil:
		return p.side.trust
	case len(e.members) > 0 && !p.served:
		return e.members[0].client.trust
	default:
		return e.callerCA
	}
}
