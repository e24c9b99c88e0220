package e2e

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

const threeMembersINI = `[etcd]
etcd1 ip=127.0.0.11
etcd2 ip=127.0.0.12
etcd3 ip=127.0.0.13

[kube_control_plane]
master1 ip=127.0.0.21
master2 ip=127.0.0.22
`

// etcdSite is an operator's working directory, with the inventory hosts.ini and the certificates in pki.
type etcdSite struct {
	t         *testing.T
	home, dir string
	env       []string
}

func newEtcdSite(t *testing.T, inventory string) *etcdSite {
	t.Helper()
	home := t.TempDir()
	testkit.WriteFile(t, home, "hosts.ini", inventory)
	return &etcdSite{t: t, home: home, dir: filepath.Join(home, "pki"), env: []string{"SANMINT_RESOLVE=off"}}
}

// onEachEtcd runs a test against every version of etcd, each on a site of its own with three members.
func onEachEtcd(t *testing.T, test func(site *etcdSite, version string)) {
	t.Helper()
	onEachEtcdVersion(t, func(t *testing.T, version string) { test(newEtcdSite(t, threeMembersINI), version) })
}

func onEachEtcdVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	t.Parallel()
	// etcd mostly waits, so the versions share one of the few places that -parallel allows.
	var versions sync.WaitGroup
	for _, version := range testkit.EtcdVersions {
		versions.Go(func() { t.Run(version, func(t *testing.T) { test(t, version) }) })
	}
	versions.Wait()
}

func (s *etcdSite) command(args ...string) testkit.Command {
	return testkit.Command{Args: slices.Concat([]string{testkit.Sanmint(s.t)}, args, []string{"-d", "pki"}), Dir: s.home, Env: s.env}
}

// run runs sanmint on the directory and returns all that it printed.
func (s *etcdSite) run(args ...string) string {
	s.t.Helper()
	return s.command(args...).Run(s.t).Output()
}

func (s *etcdSite) issue(flags ...string) string {
	s.t.Helper()
	return s.run(append([]string{"issue", "-i", "hosts.ini"}, flags...)...)
}

// contents is a snapshot of the directory, which may be missing, without its lock.
func (s *etcdSite) contents() map[string]string {
	s.t.Helper()
	if _, err := os.Stat(s.dir); err != nil {
		return nil
	}
	files := testkit.Snapshot(s.t, s.dir)
	delete(files, ".sanmint/lock")
	return files
}

// leavesAlone runs sanmint, which must end with that status and write nothing, and returns what it printed.
func (s *etcdSite) leavesAlone(status int, args ...string) string {
	s.t.Helper()
	before := s.contents()
	result := s.command(args...).Try(s.t)
	if result.Code != status {
		s.t.Fatalf("%q exited %d, want %d:\n%s", args, result.Code, status, result.Output())
	}
	if after := s.contents(); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state })
		s.t.Fatalf("%q changed the directory: %v\n%s", args, slices.Sorted(maps.Keys(after)), result.Output())
	}
	return result.Output()
}

func (s *etcdSite) files(name string) etcdtest.TLS { return etcdtest.Files(s.dir, name) }

// leaves returns the names of all certificates but the CA.
func (s *etcdSite) leaves() []string {
	s.t.Helper()
	var names []string
	for path := range s.contents() {
		if name, isKey := strings.CutSuffix(path, "-key.pem"); isKey && name != "ca" && filepath.Dir(path) == "." {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		s.t.Fatal("the directory holds no leaf")
	}
	slices.Sort(names)
	return names
}

func (s *etcdSite) certificates(name string) []*x509.Certificate {
	s.t.Helper()
	certs, err := pki.ParseCertificates([]byte(testkit.ReadFile(s.t, s.dir, name+".pem")))
	testkit.Must(s.t, err)
	return certs
}

func (s *etcdSite) certificate(name string) *x509.Certificate { return s.certificates(name)[0] }

func (s *etcdSite) key(name string) crypto.Signer {
	s.t.Helper()
	key, err := pki.ParseKey([]byte(testkit.ReadFile(s.t, s.dir, name+"-key.pem")), nil)
	testkit.Must(s.t, err)
	return key
}

// alter replaces a certificate with a changed one of the same CA, as sanmint would never make it.
func (s *etcdSite) alter(name string, change func(*x509.Certificate)) {
	s.t.Helper()
	cert := s.certificate(name)
	change(cert)
	der, err := x509.CreateCertificate(rand.Reader, cert, s.certificate("ca"), cert.PublicKey, s.key("ca"))
	testkit.Must(s.t, err)
	testkit.WriteFile(s.t, s.dir, name+".pem", string(pki.EncodeCertificates(&x509.Certificate{Raw: der})))
}

// expire moves certificates' lifetimes back, so that they ended yesterday.
func (s *etcdSite) expire(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.alter(name, func(cert *x509.Certificate) {
			back := time.Until(cert.NotAfter) + 24*time.Hour
			cert.NotBefore, cert.NotAfter = cert.NotBefore.Add(-back), cert.NotAfter.Add(-back)
		})
	}
}

// copyOf keeps an identity as it is now, in a directory of its own.
func (s *etcdSite) copyOf(name string) etcdtest.TLS {
	s.t.Helper()
	files := etcdtest.Files(s.t.TempDir(), name)
	s.distribute(files)
	return files
}

// distribute brings a copy up to date.
func (s *etcdSite) distribute(files etcdtest.TLS) {
	s.t.Helper()
	for _, path := range []string{files.CA, files.Key, files.Cert} {
		next := testkit.WriteFile(s.t, filepath.Dir(path), "next", testkit.ReadFile(s.t, s.dir, filepath.Base(path)))
		testkit.Must(s.t, os.Rename(next, path))
	}
}

// members describes the members of threeMembersINI. Each is dialled at its own address, which only its
// own certificate holds.
func (s *etcdSite) members(version string) []etcdtest.Config {
	configs := etcdtest.FromDir(version, s.dir, "etcd1", "etcd2", "etcd3")
	for i, address := range []string{"127.0.0.11", "127.0.0.12", "127.0.0.13"} {
		configs[i].Address = address
	}
	return configs
}

// storesAndServes writes with etcdctl on the first member, and reads that through every member's gateway.
func storesAndServes(t *testing.T, cluster etcdtest.Cluster, as etcdtest.TLS) {
	t.Helper()
	if result := cluster[0].Etcdctl(as, "put", "key", "value"); result.Code != 0 {
		t.Fatalf("etcdctl put: %s", result.Output())
	}
	servesStoredKey(t, cluster, as)
}

func servesStoredKey(t *testing.T, cluster etcdtest.Cluster, as etcdtest.TLS) {
	t.Helper()
	for _, member := range cluster {
		status, reply, err := member.Post(as, "/v3/kv/range", `{"key":"a2V5"}`)
		if status != http.StatusOK || !strings.Contains(reply, `"value":"dmFsdWU="`) {
			t.Fatalf("the gateway of %s: %d %s %v", member.Name, status, reply, err)
		}
	}
}

// usedAndStopped returns a cluster that holds the key of storesAndServes, and is down.
func (s *etcdSite) usedAndStopped(version string) etcdtest.Cluster {
	s.t.Helper()
	cluster := etcdtest.Start(s.t, s.members(version)...)
	storesAndServes(s.t, cluster, cluster[0].Client)
	for _, member := range cluster {
		member.Stop()
	}
	return cluster
}

// turnsAway fails the test unless the member refuses the client, and logs why.
func turnsAway(t *testing.T, member *etcdtest.Member, as etcdtest.TLS, reason string) {
	t.Helper()
	if err := member.Health(as); err == nil {
		t.Fatalf("%s accepts %s", member.Name, as.Cert)
	}
	member.WaitLog(reason)
}
