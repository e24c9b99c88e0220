package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

const scriptConf = `[req]
distinguished_name = dn
[dn]
[ssl_client]
extendedKeyUsage = clientAuth, serverAuth
basicConstraints = CA:FALSE
subjectAltName = DNS:localhost, DNS:node1, DNS:node2, DNS:etcd.kube-system.svc.cluster.local, IP:127.0.0.1
[ca]
basicConstraints = CA:TRUE
`

// setUpAsKubespray leaves what kubespray's script and its distribution do: on each member the CA key and
// a real copy of every pair, and Calico's hard links.
func (f *fleet) setUpAsKubespray(t *testing.T) {
	t.Helper()
	openssl, script := testkit.Program(t, "openssl-3.0"), scriptSite{t, t.TempDir()}
	testkit.WriteFile(t, script.dir, "openssl.conf", scriptConf)
	testkit.Must(t, os.Mkdir(filepath.Join(script.dir, "ssl"), 0o700))
	testkit.Run(t, script.dir, openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-config", "openssl.conf", "-extensions", "ca",
		"-keyout", "ssl/ca-key.pem", "-out", "ssl/ca.pem", "-days", "36500", "-subj", "/CN=etcd-ca")
	for _, host := range f.hosts {
		for _, kind := range []string{"member", "admin", "node"} {
			script.opensslLeaf(openssl, "ssl/"+kind+"-"+host.Name, "etcd-"+kind+"-"+host.Name)
		}
	}
	for _, host := range f.hosts {
		testkit.Must(t, os.MkdirAll(host.Path("etc/calico/own"), 0o750))
		testkit.Must(t, os.CopyFS(host.Path(hostSSLDir), os.DirFS(filepath.Join(script.dir, "ssl"))))
		pair := hostPair(host, "node")
		for name, target := range map[string]string{"ca_cert.crt": pair.CA, "cert.crt": pair.Cert, "key.pem": pair.Key} {
			testkit.Must(t, os.Link(target, host.Path("etc/calico/own", name)))
		}
	}
}

func TestAnsibleTakesOverFromKubesprayAndLosesTheFirstHost(t *testing.T) {
	t.Parallel()
	f := newFleet(newController(t, "2.20"), "[etcd]\nnode1\nnode2\n[kube_control_plane]\nnode1\nnode2\n", "node1", "node2")
	f.setUpAsKubespray(t)
	// As in kubespray's sample, no inventory file declares this group.
	f.write("group_vars/k8s_cluster.yml", "calico_cert_dir: /etc/calico/own\n")
	node1, node2 := f.hosts[0], f.hosts[1]
	own, before := hostPair(node2, "node"), testkit.ReadFile(t, hostPair(node2, "member").Cert)
	// What the API server on node2 opens.
	first := etcdtest.Files(node2.Path(hostSSLDir), "node-node1")
	cluster := f.startEtcd(node2)

	f.playFails([]string{"a second CA would split the cluster"}, etcdPlaybook)
	f.play(etcdPlaybook, "-e", "sanmint_ca_host=node1")
	if testkit.ReadFile(t, hostPair(node2, "member").Cert) != before {
		t.Error("the takeover replaced a good certificate")
	}
	if !store.SameFile(first.Cert, own.Cert) || !store.SameFile(first.Key, own.Key) {
		t.Error("the API server on node2 still uses node1's pair")
	}
	storesAndServes(t, cluster, first)

	node1.Stop()
	f.hosts = f.hosts[1:]
	f.setGroups("[etcd]\nnode2\n[kube_control_plane]\nnode2\n")
	oldKey := certificatesAt(t, own.Cert)[0].PublicKey
	f.play(etcdPlaybook, "-e", "sanmint_ca_host=node2", "--tags", "sanmint_rekey")
	renewed := certificatesAt(t, first.Cert)[0]
	if pki.SameKey(renewed.PublicKey, oldKey) || pki.Days(renewed.NotBefore, renewed.NotAfter) < 36000 {
		t.Errorf("the rekey gave a certificate until %s, or kept the key", renewed.NotAfter)
	}
	servesStoredKey(t, cluster, first)
	if !store.SameFile(node2.Path("etc/calico/own/key.pem"), own.Key) || !store.SameFile(node2.Path("etc/calico/own/cert.crt"), own.Cert) {
		t.Error("Calico still has the old pair")
	}
	f.playChangesNothing(etcdPlaybook, "-e", "sanmint_ca_host=node2")
}
