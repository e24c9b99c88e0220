package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	dt "github.com/sanmint/sanmint/internal/doctor/doctortest"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

// envFileOf writes a member's flags as the variables that kubespray would use.
func envFileOf(t *testing.T, m *etcdtest.Member) string {
	t.Helper()
	var text strings.Builder
	for _, arg := range m.Args {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		if !hasValue {
			value = "true"
		}
		fmt.Fprintf(&text, "ETCD_%s=%s\n", strings.ToUpper(strings.ReplaceAll(name, "-", "_")), value)
	}
	return testkit.WriteFile(t, t.TempDir(), "etcd.env", text.String())
}

// givesNoFinding shows that the cluster works, and that doctor agrees however it is asked.
func givesNoFinding(t *testing.T, configs ...etcdtest.Config) {
	t.Helper()
	cluster := etcdtest.Start(t, configs...)
	first := cluster[0]
	if status, reply, err := first.Post(first.Client, "/v3/kv/range", `{"key":"eA=="}`); status != 200 {
		t.Fatalf("the set-up is not healthy: %d %s %v", status, reply, err)
	}
	expectRules(t, explainLog(t, first.Log()))
	var all []string
	for _, m := range cluster {
		all = append(all, "--config", envFileOf(t, m), "--endpoint", m.ClientURL, "--endpoint", m.PeerURL)
	}
	client := []string{"--cacert", first.Client.CA, "--cert", first.Client.Cert, "--key", first.Client.Key}
	for _, args := range [][]string{
		append([]string{"--"}, first.Args...),
		{"--pid", strconv.Itoa(first.PID()), "--endpoint", first.ClientURL},
		append([]string{"--endpoint", first.ClientURL}, client...),
		all,
		slices.Concat(all[:4], client),
	} {
		expectRules(t, runDoctor(t, testkit.Command{Args: append([]string{"--resolve=off"}, args...)}))
	}
}

func TestDoctorPassesOurCertificates(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		dir := t.TempDir()
		inventory := testkit.WriteFile(t, dir, "hosts.ini", "[etcd]\netcd[1:3] ip=127.0.0.1\n")
		testkit.Run(t, dir, testkit.Sanmint(t), "issue", "-i", inventory, "-d", "pki", "--resolve=off")
		givesNoFinding(t, etcdtest.FromDir(version, filepath.Join(dir, "pki"), "etcd1", "etcd2", "etcd3")...)
	})
}

func TestDoctorPassesCfssl(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		dir := t.TempDir()
		generate := func(name string, args ...string) {
			request := fmt.Sprintf(`{"CN":%q,"key":{"algo":"ecdsa","size":256}}`, name)
			made := testkit.Command{Args: slices.Concat([]string{testkit.Program(t, "cfssl"), "gencert"}, args, []string{"-"}), Dir: dir, Stdin: request}.Run(t)
			testkit.Command{Args: []string{testkit.Program(t, "cfssljson"), "-bare", name}, Dir: dir, Stdin: made.Stdout}.Run(t)
		}
		generate("ca", "-initca")
		for _, name := range []string{"member-a", "admin-a"} {
			generate(name, "-ca=ca.pem", "-ca-key=ca-key.pem", "-hostname=127.0.0.1")
		}
		givesNoFinding(t, etcdtest.FromDir(version, dir, "a")...)
	})
}

// Like kubespray's script: a CA without keyUsage, and one extension section for every leaf.
func TestDoctorPassesKubesprayStyleCertificates(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		dir := t.TempDir()
		testkit.WriteFile(t, dir, "leaf.conf", "extendedKeyUsage=clientAuth,serverAuth\nbasicConstraints=CA:FALSE\n"+
			"subjectAltName=DNS:localhost,DNS:a,DNS:b,DNS:etcd.kube-system.svc,IP:127.0.0.1,IP:::1\n")
		openssl := func(command string) {
			testkit.Run(t, dir, append([]string{testkit.Program(t, "openssl-3.0")}, strings.Fields(command)...)...)
		}
		openssl("req -x509 -newkey rsa:2048 -noenc -days 36500 -subj /CN=etcd-ca -keyout ca-key.pem -out ca.pem")
		for _, name := range []string{"member-a", "admin-a"} {
			openssl(fmt.Sprintf("req -newkey rsa:2048 -noenc -subj /CN=etcd-%[1]s -keyout %[1]s-key.pem -out %[1]s.csr", name))
			openssl(fmt.Sprintf("x509 -req -in %[1]s.csr -CA ca.pem -CAkey ca-key.pem -days 36500 -extfile leaf.conf -out %[1]s.pem", name))
		}
		givesNoFinding(t, etcdtest.FromDir(version, dir, "a")...)
	})
}

func TestDoctorPassesSplitCertificates(t *testing.T) {
	t.Parallel()
	ca := dt.NewCA(t, t.TempDir(), "ca")
	server, client := ca.Leaf("server", dt.ServerOnly).TLS, ca.Leaf("client", dt.ClientOnly, dt.Names()).TLS
	config := etcdtest.Config{Version: "3.6", Server: server, Peer: server, Client: client, Flags: []string{
		"--client-cert-file=" + client.Cert, "--client-key-file=" + client.Key,
		"--peer-client-cert-file=" + client.Cert, "--peer-client-key-file=" + client.Key,
	}}
	givesNoFinding(t, config, config)
}

func TestDoctorOnKubeadm(t *testing.T) {
	t.Parallel()
	testkit.Sanmint(t)
	if !testkit.InNamespace(t, "192.0.2.11") {
		return
	}
	root := t.TempDir()
	testkit.WriteFile(t, root, "kubeadm.yaml", `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.11}
nodeRegistration: {name: cp1, criSocket: "unix:///none.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
encryptionAlgorithm: ECDSA-P256
`)
	for _, phase := range []string{"certs all", "etcd local"} {
		testkit.Run(t, root, strings.Fields(testkit.Program(t, "kubeadm")+" --rootfs "+root+" init phase "+phase+" --config /kubeadm.yaml")...)
	}
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	examine := testkit.Command{Args: []string{"--root", root, "--config", manifest}}
	expectRules(t, runDoctor(t, examine))

	// The node gets another address, and the fix must work on kubeadm's file names.
	testkit.WriteFile(t, root, manifest, strings.ReplaceAll(testkit.ReadFile(t, root, manifest), "192.0.2.11", "192.0.2.21"))
	findings := runDoctor(t, examine)
	expectRules(t, findings, "name-not-covered")
	for _, f := range findings {
		(&ward{t: t}).apply(nil, f.Fix)
	}
	expectRules(t, runDoctor(t, examine))
}
