package e2e

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

// kubeadmHost is a root directory in which real kubeadm runs. It needs a namespace, for the right to chroot.
type kubeadmHost struct {
	kubeTree
	root string
}

// newKubeadmHost configures the host cp1; cluster holds further lines of the ClusterConfiguration.
func newKubeadmHost(t *testing.T, address, cluster string) kubeadmHost {
	t.Helper()
	root := t.TempDir()
	version := strings.TrimSpace(testkit.Run(t, "", testkit.Program(t, "kubeadm"), "version", "-o", "short"))
	testkit.WriteFile(t, root, "kubeadm.yml", fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %q}
nodeRegistration: {name: cp1, criSocket: "unix:///none.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
%s
`, address, version, cluster))
	return kubeadmHost{kubeTree{t, filepath.Join(root, "etc", "kubernetes")}, root}
}

func (k kubeadmHost) try(command string) testkit.Result {
	k.t.Helper()
	return testkit.Try(k.t, "", append([]string{testkit.Program(k.t, "kubeadm"), "--rootfs", k.root, "--config", "/kubeadm.yml"}, strings.Fields(command)...)...)
}

func (k kubeadmHost) run(commands ...string) (output string) {
	k.t.Helper()
	for _, command := range commands {
		result := k.try(command)
		if output += result.Output(); result.Code != 0 {
			k.t.Fatalf("kubeadm %s:\n%s", command, result.Output())
		}
	}
	return output
}

func (k kubeadmHost) initialize() string {
	k.t.Helper()
	return k.run("init phase certs all", "init phase kubeconfig all")
}

func kubeNames(cert *x509.Certificate) []string { return sans.Strings(pki.Names(cert)) }

func TestKubernetesMatchesKubeadm(t *testing.T) {
	if !testkit.InNamespace(t) {
		return
	}
	const (
		loopback = "DNS:localhost IP:127.0.0.1 IP:::1"
		external = `apiServer: {certSANs: [api.example.com, 192.0.2.100]}
etcd: {external: {endpoints: ["https://192.0.2.31:2379"], caFile: /etc/kubernetes/pki/etcd/ca.crt,
  certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt, keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key}}
`
	)
	for name, c := range map[string]struct {
		inventory, address, cluster, keyType string
		further                              string // the API server's names that kubeadm does not give
	}{
		"stacked":      {kubeStacked, kubeAddress, "networking: {serviceSubnet: 10.233.0.0/18}", "", loopback},
		"stacked, RSA": {kubeStacked, kubeAddress, "networking: {serviceSubnet: 10.233.0.0/18}", "rsa-2048", loopback},
		"load balancer": {
			kubeStacked + "apiserver_loadbalancer_domain_name=api.example.com\n", kubeAddress,
			"controlPlaneEndpoint: api.example.com\nnetworking: {serviceSubnet: 10.233.0.0/18}", "", loopback,
		},
		"no variables": {"[kube_control_plane]\ncp1 ip=192.0.2.11\n", kubeAddress, "", "", loopback + " IP:10.233.0.1"},
		"external etcd, dual-stack": {
			kubeExternalDualStack, kubeAddress, external + `networking: {dnsDomain: corp.test, serviceSubnet: "10.233.0.0/18,fd00:96::/112"}`,
			"", loopback + " IP:2001:db8::11 IP:fd00:96::1",
		},
		"IPv6 only": {
			"[kube_control_plane]\ncp1 ip6=2001:db8::11 ipv4_stack=false ipv6_stack=true\n", kubeAddress6,
			`networking: {serviceSubnet: "fd85:ee78:d8a6:8607::1000/116"}`, "", loopback,
		},
	} {
		t.Run(name, func(t *testing.T) {
			site := newKubeSite(t, c.inventory)
			site.run("issue", "--limit", "cp1", "--key-type", cmp.Or(c.keyType, "ecdsa-p256"))
			cluster := c.cluster + "\nencryptionAlgorithm: " + strings.ToUpper(cmp.Or(c.keyType, "ecdsa-p256"))
			theirs := newKubeadmHost(t, c.address, cluster)
			theirs.initialize()
			kubeCompare(t, site.tree("cp1"), theirs.kubeTree, c.further)

			host := newKubeadmHost(t, c.address, cluster)
			testkit.Must(t, os.CopyFS(host.dir, os.DirFS(site.tree("cp1").dir)))
			before := testkit.Snapshot(t, host.dir)
			testkit.Contains(t, host.initialize(), "Using existing ca keyless certificate authority", "External CA mode: Using user provided admin.conf")
			if output := host.run("certs check-expiration"); strings.Contains(output, "MISSING") || !maps.Equal(before, testkit.Snapshot(t, host.dir)) {
				t.Errorf("kubeadm misses a file, or wrote one:\n%s", output)
			}
			testkit.WriteFile(t, host.dir, "pki/apiserver.crt", theirs.read("pki/apiserver.crt"))
			if host.try("init phase certs all").Code == 0 {
				t.Error("kubeadm accepts a foreign certificate too, so its consent shows nothing")
			}
		})
	}
}

func kubeCompare(t *testing.T, ours, theirs kubeTree, further string) {
	t.Helper()
	for file := range testkit.Snapshot(t, theirs.dir) {
		if isCAKey := strings.HasSuffix(file, "ca.key"); ours.has(file) == isCAKey {
			t.Errorf("our tree has %s: %v", file, isCAKey)
		}
	}
	for name, file := range kubeCAs {
		if theirs.has(file) {
			kubeExpect(t, []string{ours.cas(name)[0].Subject.String()}, theirs.cas(name)[0].Subject.String())
		}
	}
	describe := func(tree kubeTree, file string) string {
		cert := tree.leaf(file)
		// kubeadm allows key encipherment on every key, which TLS uses only with a server's RSA key.
		return fmt.Sprint(file, cert.Subject, cert.Issuer, slices.Sorted(slices.Values(cert.ExtKeyUsage)), cert.KeyUsage&^x509.KeyUsageKeyEncipherment,
			cert.PublicKeyAlgorithm, pki.Days(cert.NotBefore, cert.NotAfter), tree.credentials(file).Server)
	}
	for file := range kubeLeaves {
		if !theirs.has(file) {
			// With external etcd, kubeadm expects the API server's client certificate to be given.
			if ours.has(file) != (file == "pki/apiserver-etcd-client.crt") {
				t.Errorf("our tree has %s: %v", file, ours.has(file))
			}
			continue
		}
		kubeExpect(t, []string{describe(ours, file)}, describe(theirs, file))
		want := kubeNames(theirs.leaf(file))
		if file == "pki/apiserver.crt" {
			want = append(want, strings.Fields(further)...)
		}
		kubeExpect(t, kubeNames(ours.leaf(file)), want...)
	}
}

func TestKubernetesRenewsKubeadmsDirectory(t *testing.T) {
	if !testkit.InNamespace(t) {
		return
	}
	host := newKubeadmHost(t, kubeAddress, "encryptionAlgorithm: ECDSA-P256")
	host.initialize()
	// A kubelet that rotates its own certificate leaves none in its kubeconfig.
	kubelet, _, _ := strings.Cut(host.read("kubelet.conf"), "client-certificate-data")
	testkit.WriteFile(t, host.dir, "kubelet.conf", kubelet+"client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem\n")
	changedBy := func(dir string, args ...string) (files []string) {
		before := testkit.Snapshot(t, host.dir)
		(&kubeSite{t: t, dir: dir}).run(args...)
		for file, now := range testkit.Snapshot(t, host.dir) {
			if before[file] != now && !strings.Contains(file, ".sanmint/") {
				files = append(files, file)
			}
		}
		return files
	}

	old := host.leaf("pki/apiserver.crt")
	kubeExpect(t, changedBy(host.dir, "renew", "apiserver", "--san", "api.example.com"), "pki/apiserver.crt")
	kubeExpect(t, changedBy(host.path("pki"), "renew", "apiserver", "--san", "192.0.2.100"), "pki/apiserver.crt")
	renewed := host.leaf("pki/apiserver.crt")
	kubeExpect(t, kubeNames(renewed), append(kubeNames(old), "DNS:api.example.com", "IP:192.0.2.100")...)
	kubeExpect(t, []string{fmt.Sprint(renewed.Subject, renewed.ExtKeyUsage)}, fmt.Sprint(old.Subject, old.ExtKeyUsage))

	embedded := slices.DeleteFunc(slices.Collect(maps.Keys(kubeLeaves)), func(file string) bool { return file == "kubelet.conf" })
	kubeExpect(t, changedBy(host.dir, "renew"), embedded...)
	for _, file := range embedded {
		host.verify(file, kubeLeaves[file])
	}
	testkit.Contains(t, host.run("init phase certs all", "init phase kubeconfig admin", "certs check-expiration"),
		"Using existing apiserver certificate", "Using existing kubeconfig file")
}

func TestKubernetesAdoptsKubeadmsCluster(t *testing.T) {
	if !testkit.InNamespace(t) {
		return
	}
	host := newKubeadmHost(t, kubeAddress, "encryptionAlgorithm: ECDSA-P256\nnetworking: {serviceSubnet: 10.233.0.0/18}")
	host.initialize()
	site := newKubeSite(t, kubeStacked)
	testkit.Must(t, os.CopyFS(site.tree("cp1").dir, os.DirFS(host.dir)))
	testkit.Contains(t, site.refuses("issue"), "is there, but")

	for from, to := range map[string]string{"ca": "ca", "front-proxy-ca": "front-proxy-ca", "etcd/ca": "etcd-ca"} {
		testkit.WriteFile(t, site.dir, "ca/"+to+".crt", host.read("pki/"+from+".crt"))
		testkit.WriteFile(t, site.dir, "ca/"+to+".key", host.read("pki/"+from+".key"))
	}
	testkit.WriteFile(t, site.dir, "ca/sa.key", host.read("pki/sa.key"))
	site.run("issue")
	for file := range testkit.Snapshot(t, host.dir) {
		if site.tree("cp1").read(file) != host.read(file) {
			t.Errorf("%s changed", file)
		}
	}
	for _, file := range []string{"pki/ca.crt", "pki/etcd/ca.crt", "pki/sa.key", "pki/sa.pub"} {
		kubeExpect(t, []string{site.tree("cp2").read(file)}, host.read(file))
	}
	site.tree("cp2").verify("admin.conf", "ca")
}
