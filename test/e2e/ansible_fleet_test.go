package e2e

import (
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
	"github.com/sanmint/sanmint/internal/testkit/sshtest"
)

const (
	etcdPlaybook = "sanmint.pki.etcd"
	hostSSLDir   = "/etc/ssl/etcd/ssl"
)

// fleet is a controller and the hosts that it reaches over SSH.
type fleet struct {
	*controller
	hosts []*sshtest.Host
}

// newFleet writes hosts.ini, with the groups after the hosts' own lines.
func newFleet(c *controller, groups string, names ...string) *fleet {
	f := &fleet{c, sshtest.Start(c, names...)}
	c.env = append(c.env, "ANSIBLE_PIPELINING=1")
	f.setGroups(groups)
	return f
}

func (f *fleet) setGroups(groups string) {
	var lines strings.Builder
	for _, host := range f.hosts {
		lines.WriteString(host.Line() + " ip=127.0.0.1\n")
	}
	f.write("hosts.ini", lines.String()+groups+"\n[all:vars]\nsanmint_resolve=off\n")
}

func (f *fleet) caDir() string { return filepath.Join(f.dir, ".pki", "etcd") }

// snapshot describes everything that a role may write.
func (f *fleet) snapshot() map[string]string {
	files := testkit.Snapshot(f, f.dir)
	for _, host := range f.hosts {
		for _, dir := range []string{"etc", "usr/local"} {
			for path, state := range testkit.Snapshot(f, host.Path(dir)) {
				files[filepath.Join(host.Name, dir, path)] = state
			}
		}
	}
	return files
}

// writesNothing fails the test if the action does.
func (f *fleet) writesNothing(action func()) {
	f.Helper()
	before := f.snapshot()
	action()
	after := f.snapshot()
	maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state })
	if len(after) > 0 {
		f.Fatalf("written: %v", after)
	}
}

func hostPair(host *sshtest.Host, kind string) etcdtest.TLS {
	return etcdtest.Files(host.Path(hostSSLDir), kind+"-"+host.Name)
}

// startEtcd runs a member on each host's own files.
func (f *fleet) startEtcd(hosts ...*sshtest.Host) etcdtest.Cluster {
	var configs []etcdtest.Config
	for _, host := range hosts {
		configs = append(configs, etcdtest.FromDir("3.6", host.Path(hostSSLDir), host.Name)...)
	}
	return etcdtest.Start(f, configs...)
}

func certificatesAt(tb testing.TB, path ...string) []*x509.Certificate {
	tb.Helper()
	chain, err := pki.ParseCertificates([]byte(testkit.ReadFile(tb, path...)))
	testkit.Must(tb, err)
	return chain
}

// hasAccess holds a host's file to "user:group mode".
func (f *fleet) hasAccess(host *sshtest.Host, path, want string) {
	f.Helper()
	info, err := os.Stat(host.Path(path))
	testkit.Must(f, err)
	name := func(file string, id uint32) string {
		for line := range strings.Lines(testkit.ReadFile(f, host.Path("etc", file))) {
			if fields := strings.Split(line, ":"); fields[2] == fmt.Sprint(id) {
				return fields[0]
			}
		}
		return fmt.Sprint(id)
	}
	stat := info.Sys().(*syscall.Stat_t)
	if got := fmt.Sprintf("%s:%s %04o", name("passwd", stat.Uid), name("group", stat.Gid), info.Mode().Perm()); got != want {
		f.Errorf("%s: %s is %s, not %s", host.Name, path, got, want)
	}
}

// showsNoKey fails the test if a log holds a private key, in PEM or in any of its base64 forms.
func showsNoKey(tb testing.TB, log string) {
	tb.Helper()
	for _, form := range []string{"PRIVATE KEY", "UFJJVkFURSBLRV", "BSSVZBVEUgS0VZ", "QUklWQVRFIEtFW"} {
		if strings.Contains(log, form) {
			tb.Fatalf("the log holds a private key, as %q", form)
		}
	}
}
