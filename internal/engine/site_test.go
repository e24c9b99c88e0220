package engine_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
)

const twoMembers = "[etcd]\ne1 ip=10.0.0.1\ne2 ip=10.0.0.2\n"

type job func(context.Context, engine.Request) (*engine.Report, error)

// site is an inventory file and a directory.
type site struct {
	*testing.T
	inventory, dir string
}

func newSite(t *testing.T, inventory string) *site {
	t.Helper()
	home := t.TempDir()
	return &site{t, testkit.WriteFile(t, home, "hosts.ini", inventory), filepath.Join(home, "pki")}
}

func (s *site) setInventory(text string) { testkit.WriteFile(s, "/", s.inventory, text) }

// request takes options as name=value. They beat the site's own, which keep DNS off.
func (s *site) request(settings ...string) engine.Request {
	s.Helper()
	values := option.Values{}
	for _, setting := range append(settings, "inventory="+s.inventory, "dir="+s.dir, "resolve=off") {
		name, value, _ := strings.Cut(setting, "=")
		known := false
		for _, o := range append([]*option.Option{option.WarnDays}, option.ForIssue...) {
			if o.Name == name {
				known = true
				testkit.Must(s, values.Set(o, o.Flag(), value))
			}
		}
		if !known {
			s.Fatalf("no option %s", name)
		}
	}
	return engine.Request{Options: values}
}

func (s *site) run(run job, request engine.Request) *engine.Report {
	s.Helper()
	report, err := run(s.Context(), request)
	testkit.Must(s, err)
	return report
}

func (s *site) refuses(run job, request engine.Request, parts ...string) {
	s.Helper()
	_, err := run(s.Context(), request)
	if err == nil {
		s.Fatalf("no error, want %q", parts)
	}
	testkit.Contains(s, err.Error(), parts...)
}

func (s *site) certificate(file string) *x509.Certificate {
	s.Helper()
	chain, err := pki.ParseCertificates([]byte(testkit.ReadFile(s, s.dir, file)))
	testkit.Must(s, err)
	return chain[0]
}

// keys returns the ID of every key in the directory's visible files, and fails on a torn or open file.
func (s *site) keys() map[string]bool {
	s.Helper()
	keys := map[string]bool{}
	testkit.Must(s, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if os.IsNotExist(err) || (err == nil && !strings.HasSuffix(path, ".pem")) {
			return nil
		}
		data := []byte(testkit.ReadFile(s, path))
		if !strings.HasSuffix(path, "-key.pem") {
			_, err = pki.ParseCertificates(data)
			return err
		}
		key, err := pki.ParseKey(data, nil)
		if info, _ := entry.Info(); err != nil || info.Mode().Perm() != 0o600 {
			s.Fatalf("%s: mode %v, %v", path, info.Mode(), err)
		}
		keys[pki.KeyIDOf(key.Public())] = true
		return nil
	}))
	return keys
}

// keepsKeys fails unless every earlier key is still there, in place or archived, and returns all the keys.
func (s *site) keepsKeys(earlier map[string]bool) map[string]bool {
	s.Helper()
	now := s.keys()
	for key := range earlier {
		if !now[key] {
			s.Fatalf("the key %s is lost", key)
		}
	}
	return now
}

// isHealthy fails unless every wanted pair matches and chains to the one CA, by crypto/tls's own rules.
func (s *site) isHealthy(leaves ...string) {
	s.Helper()
	roots := x509.NewCertPool()
	roots.AddCert(s.certificate("ca.pem"))
	for _, name := range append(leaves, "ca") {
		pair, err := tls.LoadX509KeyPair(filepath.Join(s.dir, name+".pem"), filepath.Join(s.dir, name+"-key.pem"))
		testkit.Must(s, err)
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		testkit.Must(s, err)
	}
	if _, err := os.Stat(filepath.Join(s.dir, ".sanmint/stage")); err == nil {
		s.Fatal("the stage is still there")
	}
}

func twoMembersLeaves() []string { return []string{"member-e1", "member-e2", "admin-e1", "admin-e2"} }
