package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/kubeconfig"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/testkit"
)

const (
	kubeAddress  = "192.0.2.11"
	kubeAddress6 = "2001:db8::11"
	kubeEtcd     = "192.0.2.31"

	kubeStacked = `[kube_control_plane]
cp1 ip=192.0.2.11
cp2 ip=192.0.2.12
[kube_node]
w1 ip=192.0.2.21
w2 ip=192.0.2.22
[all:vars]
kube_service_addresses=10.233.0.0/18
`
	kubeExternalDualStack = `[kube_control_plane]
cp1 ip=192.0.2.11 ip6=2001:db8::11
[etcd]
e1 ip=192.0.2.31
[kube_node]
w1 ip=192.0.2.21
[all:vars]
ipv6_stack=true
dns_domain=corp.test
kube_service_addresses=10.233.0.0/18
kube_service_addresses_ipv6=fd00:96::/112
supplementary_addresses_in_ssl_keys=['api.example.com', '192.0.2.100']
`
)

// kubeCAs has each CA's file in a host's tree, by its name.
var kubeCAs = map[string]string{"ca": "pki/ca.crt", "front-proxy-ca": "pki/front-proxy-ca.crt", "etcd-ca": "pki/etcd/ca.crt"}

// kubeLeaves has the CA of every certificate in a stacked control-plane host's tree that kubeadm makes too.
var kubeLeaves = map[string]string{
	"pki/apiserver.crt": "ca", "pki/apiserver-kubelet-client.crt": "ca", "pki/front-proxy-client.crt": "front-proxy-ca",
	"pki/apiserver-etcd-client.crt": "etcd-ca", "pki/etcd/server.crt": "etcd-ca", "pki/etcd/peer.crt": "etcd-ca",
	"pki/etcd/healthcheck-client.crt": "etcd-ca", "admin.conf": "ca", "super-admin.conf": "ca", "kubelet.conf": "ca",
	"controller-manager.conf": "ca", "scheduler.conf": "ca",
}

// kubeSite is an inventory and a directory under the kubernetes profile.
type kubeSite struct {
	t              *testing.T
	inventory, dir string
	env            []string
}

func newKubeSite(t *testing.T, inventory string) *kubeSite {
	t.Helper()
	root := t.TempDir()
	return &kubeSite{t: t, inventory: testkit.WriteFile(t, root, "hosts.ini", inventory), dir: filepath.Join(root, "pki")}
}

// try runs a command on the directory; those that take an inventory get the site's.
func (s *kubeSite) try(args ...string) testkit.Result {
	s.t.Helper()
	command := append([]string{testkit.Sanmint(s.t)}, append(args, "-d", s.dir)...)
	if slices.Contains([]string{"issue", "plan", "check", "csr", "sign"}, args[0]) {
		command = append(command, "-i", s.inventory, "--profile", "kubernetes", "--resolve", "off")
	}
	return testkit.Command{Args: command, Env: s.env}.Try(s.t)
}

func (s *kubeSite) run(args ...string) string {
	s.t.Helper()
	result := s.try(args...)
	if result.Code != 0 {
		s.t.Fatalf("%q exited %d:\n%s", args, result.Code, result.Output())
	}
	return result.Stdout
}

// changes runs a command, and returns the certificates that it did not keep.
func (s *kubeSite) changes(args ...string) (names []string) {
	s.t.Helper()
	var report engine.Report
	testkit.Must(s.t, json.Unmarshal([]byte(s.run(append(args, "--json")...)), &report))
	for _, entry := range report.Certificates {
		if entry.Action != plan.Keep {
			names = append(names, entry.Name)
		}
	}
	return names
}

// refuses runs a command that must fail and write nothing, and returns its output.
func (s *kubeSite) refuses(args ...string) string {
	s.t.Helper()
	testkit.Must(s.t, os.MkdirAll(s.dir, 0o700))
	before := s.snapshot()
	result := s.try(args...)
	if result.Code == 0 || !maps.Equal(before, s.snapshot()) {
		s.t.Fatalf("%q exited %d, or wrote:\n%s", args, result.Code, result.Output())
	}
	return result.Output()
}

func (s *kubeSite) snapshot() map[string]string {
	files := testkit.Snapshot(s.t, s.dir)
	delete(files, ".sanmint/lock")
	return files
}

// isSettled holds that check finds no error, that issue writes nothing, and that cp1's tree hangs together.
func (s *kubeSite) isSettled(flags ...string) {
	s.t.Helper()
	before := s.snapshot()
	s.run(append([]string{"plan", "--exit-code"}, flags...)...)
	s.run(append([]string{"issue"}, flags...)...)
	testkit.Contains(s.t, s.run("check"), "errors: 0,")
	if !maps.Equal(before, s.snapshot()) {
		s.t.Error("a run with nothing to do wrote")
	}
	for file, ca := range kubeLeaves {
		s.tree("cp1").verify(file, ca)
	}
}

func (s *kubeSite) tree(host string) kubeTree {
	return kubeTree{s.t, filepath.Join(s.dir, "hosts", host)}
}

// kubeTree is a directory in the shape of /etc/kubernetes.
type kubeTree struct {
	t   *testing.T
	dir string
}

func (k kubeTree) path(file string) string { return filepath.Join(k.dir, file) }
func (k kubeTree) read(file string) string { return testkit.ReadFile(k.t, k.dir, file) }

func (k kubeTree) has(file string) bool {
	_, err := os.Stat(k.path(file))
	return err == nil
}

// credentials returns a kubeconfig's, or a certificate with its key.
func (k kubeTree) credentials(file string) kubeconfig.Credentials {
	k.t.Helper()
	if stem, isPEM := strings.CutSuffix(file, ".crt"); isPEM {
		return kubeconfig.Credentials{Cert: []byte(k.read(file)), Key: []byte(k.read(stem + ".key"))}
	}
	doc, err := kubeconfig.Parse([]byte(k.read(file)))
	testkit.Must(k.t, err)
	return doc.Credentials
}

// leaf returns a certificate, which must match its key.
func (k kubeTree) leaf(file string) *x509.Certificate {
	k.t.Helper()
	credentials := k.credentials(file)
	pair, err := tls.X509KeyPair(credentials.Cert, credentials.Key)
	testkit.Must(k.t, err)
	return pair.Leaf
}

func (k kubeTree) cas(name string) []*x509.Certificate {
	k.t.Helper()
	cas, err := pki.ParseCertificates([]byte(k.read(kubeCAs[name])))
	testkit.Must(k.t, err)
	return cas
}

// verify holds that a certificate chains to its own CA in the tree and to neither of the others.
func (k kubeTree) verify(file, ca string) {
	k.t.Helper()
	for name, bundle := range kubeCAs {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(k.read(bundle)))
		_, err := k.leaf(file).Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
		if (err == nil) != (name == ca) {
			k.t.Errorf("%s against %s: %v", file, name, err)
		}
	}
	if embedded := k.credentials(file).CA; strings.HasSuffix(file, ".conf") && string(embedded) != k.read(kubeCAs[ca]) {
		k.t.Errorf("%s does not trust what %s holds", file, kubeCAs[ca])
	}
}
