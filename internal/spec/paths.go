package spec

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/fault"
)

// The subdirectories that no profile may use.
const (
	PendingDir = "pending" // new keys, and certificates that wait to be put in place
	ArchiveDir = "archive" // replaced keys and pruned files
)

// HostPlaceholder stands for the inventory name in a profile's paths.
const HostPlaceholder = "${host}"

// maxFileName is NAME_MAX on Linux and macOS.
const maxFileName = 255

// Stem returns a path without its extension. A certificate's stem is its name.
func Stem(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

// KeyFor returns where a certificate's key lies by convention: kubespray's for .pem, else kubeadm's.
func KeyFor(cert string) string {
	if path.Ext(cert) == ".pem" {
		return Stem(cert) + pemKeySuffix
	}
	return Stem(cert) + ".key"
}

const pemKeySuffix = "-key.pem"

// CertFor undoes KeyFor for a .pem file, which by its extension could be a certificate itself.
func CertFor(key string) (cert string, namedLikeKey bool) {
	if stem, found := strings.CutSuffix(key, pemKeySuffix); found {
		return stem + ".pem", true
	}
	return "", false
}

// CRLFile returns the path of the authority's revocation list.
func (a *Authority) CRLFile() string { return Stem(a.Cert) + ".crl" }

// PendingKey returns where the key of the authority's successor waits during a rotation.
func (a *Authority) PendingKey() string { return PendingDir + "/" + a.Key }

// Name returns what messages and commands call the leaf.
func (l *Leaf) Name() string { return Stem(l.Cert) }

// CSR returns the path of the leaf's request.
func (l *Leaf) CSR() string { return l.Name() + ".csr" }

// PendingKey returns where a key waits for its certificate.
func (l *Leaf) PendingKey() string {
	if l.Kubeconfig != nil {
		return PendingDir + "/" + KeyFor(l.Cert)
	}
	return PendingDir + "/" + l.Key
}

// Arrival returns where a certificate that was signed elsewhere can wait to be verified and put in place.
func (l *Leaf) Arrival() string {
	if l.Kubeconfig != nil {
		return l.Name() + ".crt"
	}
	return PendingDir + "/" + l.Cert
}

// Files returns every path outside PendingDir that the leaf may take.
func (l *Leaf) Files() []string {
	if l.Kubeconfig != nil {
		return []string{l.Cert, l.Arrival(), l.CSR()}
	}
	return []string{l.Cert, l.Key, l.CSR()}
}

// CheckFileName refuses text that cannot be part of one plain, visible file name.
func CheckFileName(text string) error {
	if text == "" || strings.ContainsAny(text, `/\`) || strings.HasPrefix(text, ".") ||
		strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
		return fault.Errorf("%q cannot be part of a file name", text).
			Hint("use a name with no slash, no control character and no leading dot")
	}
	return nil
}

// CheckPath refuses a path that would leave the directory or enter its reserved parts.
func CheckPath(file string) error {
	if first, _, nested := strings.Cut(strings.ToLower(file), "/"); nested && (first == PendingDir || first == ArchiveDir) {
		return fault.Errorf("%q lies in %s/, which sanmint keeps for itself", file, first).Hint("use another name")
	}
	for part := range strings.SplitSeq(file, "/") {
		if len(part) > maxFileName {
			return fault.Errorf("the file name %.40q… is longer than %d bytes", part, maxFileName).Hint("use a shorter name")
		}
		if err := CheckFileName(part); err != nil {
			return fmt.Errorf("path %q: %w", file, err)
		}
	}
	return nil
}

// Claims hands out paths, each to one owner. Paths that are equal ignoring case are one file on macOS.
type Claims map[string]string

// Claim takes the files for owner, and refuses any that is unusable or taken.
func (c Claims) Claim(owner string, files ...string) error {
	for _, file := range files {
		if err := CheckPath(file); err != nil {
			return fmt.Errorf("%s: %w", owner, err)
		}
		folded := strings.ToLower(file)
		if other, taken := c[folded]; taken {
			return fault.Errorf("%s and %s would both write %s", other, owner, file).
				Hint("rename one; file names must differ in more than letter case")
		}
		c[folded] = owner
	}
	return nil
}

// Pattern is the path of one kind of file, with HostPlaceholder in it once or not at all.
type Pattern struct {
	Path string
	Key  string // the pattern of a certificate's key
	Kind *Kind  // nil for a copy
	From string // a copy's source
}

// Layout is the shape of a profile's directory.
type Layout []Pattern

// Match returns the pattern that a file has, and the host that it has it for.
func (l Layout) Match(file string) (Pattern, string, bool) {
	for _, pattern := range l {
		if host, ok := capture(pattern.Path, file); ok {
			return pattern, host, true
		}
	}
	return Pattern{}, "", false
}

// Reaches reports whether any pattern lies under dir.
func (l Layout) Reaches(dir string) bool {
	for _, pattern := range l {
		for parent := path.Dir(pattern.Path); parent != "."; parent = path.Dir(parent) {
			if _, ok := capture(parent, dir); ok {
				return true
			}
		}
	}
	return false
}

func capture(pattern, file string) (string, bool) {
	before, after, found := strings.Cut(pattern, HostPlaceholder)
	if !found {
		return "", pattern == file
	}
	rest, hasPrefix := strings.CutPrefix(file, before)
	host, hasSuffix := strings.CutSuffix(rest, after)
	return host, hasPrefix && hasSuffix && host != "" && !strings.Contains(host, "/")
}

// ForHost fills in a pattern.
func ForHost(pattern, host string) string { return strings.Replace(pattern, HostPlaceholder, host, 1) }
