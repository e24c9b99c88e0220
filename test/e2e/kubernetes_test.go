package e2e

import (
	"bytes"
	"crypto/x509/pkix"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/vaulttest"
)

func kubeExpect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// copyTo copies the files that have an extension into another site's directory.
func (s *kubeSite) copyTo(other *kubeSite, extension string) {
	for file := range s.snapshot() {
		if filepath.Ext(file) == extension {
			testkit.WriteFile(s.t, other.dir, file, testkit.ReadFile(s.t, s.dir, file))
		}
	}
}

func TestKubernetesFollowsTheInventory(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	site.run("issue")
	site.isSettled()
	cp1, cp2 := site.tree("cp1"), site.tree("cp2")
	if cp1.read("pki/sa.key") != cp2.read("pki/sa.key") || cp1.read("pki/sa.pub") != cp2.read("pki/sa.pub") {
		t.Error("the control-plane hosts have different service-account keys")
	}

	before := site.tree("w1").credentials("kubelet.conf")
	testkit.WriteFile(t, "", site.inventory, kubeStacked+"apiserver_loadbalancer_domain_name=api.example.com\n")
	testkit.Contains(t, site.try("check").Output(), "missing DNS:api.example.com")
	planned := site.changes("plan")
	kubeExpect(t, planned, "hosts/cp1/pki/apiserver", "hosts/cp2/pki/apiserver", "hosts/cp1/admin", "hosts/cp2/admin", "hosts/cp1/super-admin",
		"hosts/cp2/super-admin", "hosts/w1/kubelet", "hosts/w2/kubelet")
	kubeExpect(t, site.changes("issue"), planned...)
	site.isSettled()
	testkit.Must(t, cp1.leaf("pki/apiserver.crt").VerifyHostname("api.example.com"))
	after := site.tree("w1").credentials("kubelet.conf")
	if after.Server != "https://api.example.com:6443" || !bytes.Equal(after.Cert, before.Cert) || !bytes.Equal(after.Key, before.Key) {
		t.Errorf("a new server must change nothing else in a kubeconfig; it is %s", after.Server)
	}
}

func TestKubernetesRenewsInsideKubeconfigs(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	site.run("issue")
	cp1 := site.tree("cp1")
	testkit.WriteFile(t, cp1.dir, "admin.conf", strings.Replace(cp1.read("admin.conf"), "    user: kubernetes-admin\n", "    namespace: mine\n    user: kubernetes-admin\n", 1))
	old := cp1.leaf("admin.conf")

	kubeExpect(t, site.changes("renew", "hosts/cp1/admin"), "hosts/cp1/admin")
	renewed := cp1.leaf("admin.conf")
	if renewed.Equal(old) || !pki.SameKey(renewed.PublicKey, old.PublicKey) || renewed.Subject.String() != old.Subject.String() {
		t.Errorf("want a new certificate with the same key and subject, got %s", renewed.Subject)
	}
	site.run("renew", "hosts/cp1/admin", "--rekey")
	if pki.SameKey(cp1.leaf("admin.conf").PublicKey, old.PublicKey) {
		t.Error("--rekey kept the key")
	}
	if renewed := site.changes("renew"); len(renewed) != 30 {
		t.Errorf("renewed %q", renewed)
	}
	testkit.Contains(t, cp1.read("admin.conf"), "namespace: mine")
	testkit.Contains(t, site.snapshot()["hosts/cp1/admin.conf"], "-rw------- ")
	site.isSettled()
}

func TestKubernetesSignedElsewhere(t *testing.T) {
	hosts, signer := newKubeSite(t, kubeStacked), newKubeSite(t, kubeStacked)
	for _, flags := range [][]string{nil, {"--rekey"}} {
		hosts.run(append([]string{"csr"}, flags...)...)
		hosts.copyTo(signer, ".csr")
		signer.run("sign")
		signer.copyTo(hosts, ".crt")
		hosts.run("issue")
		hosts.isSettled()
		for _, name := range []string{"admin", "pki/apiserver"} {
			request, err := pki.ParseRequest([]byte(hosts.tree("cp1").read(name + ".csr")))
			testkit.Must(t, err)
			file := map[string]string{"admin": "admin.conf", "pki/apiserver": "pki/apiserver.crt"}[name]
			if !pki.SameKey(request.PublicKey, hosts.tree("cp1").leaf(file).PublicKey) {
				t.Errorf("%q: %s is not for the requested key", flags, file)
			}
		}
	}
	for file := range signer.snapshot() {
		if strings.HasPrefix(file, "hosts/") && pki.HasPrivateKey([]byte(testkit.ReadFile(t, signer.dir, file))) || strings.HasSuffix(file, ".conf") {
			t.Errorf("the signer has %s", file)
		}
	}
	if _, has := hosts.snapshot()["ca/ca.key"]; has {
		t.Error("the hosts' directory got a CA key")
	}
}

func TestKubernetesRotatesOneCAAtATime(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	site.run("issue", "--copy-ca-keys")
	testkit.Contains(t, site.refuses("ca", "rotate", "start"), "say which CA", "front-proxy-ca")
	cp1 := site.tree("cp1")
	for name, bundle := range kubeCAs {
		old, before := cp1.cas(name)[0], map[string]string{}
		for file := range kubeLeaves {
			before[file] = cp1.read(file)
		}
		for _, step := range []struct {
			name    string
			trusted int
			onOld   bool
		}{{"start", 2, true}, {"switch", 2, false}, {"finish", 1, false}} {
			site.run("ca", "rotate", step.name, name)
			site.isSettled("--copy-ca-keys")
			if len(cp1.cas(name)) != step.trusted {
				t.Errorf("after %s, %s has %d CAs", step.name, bundle, len(cp1.cas(name)))
			}
			for file, ca := range kubeLeaves {
				if ca == name && pki.IssuedBy(cp1.leaf(file), old) != step.onOld || ca != name && cp1.read(file) != before[file] {
					t.Errorf("%s is wrong after %s %s", file, step.name, name)
				}
			}
			cp1.leaf(bundle) // the controller manager signs with the first certificate and the copied key
		}
	}
}

// kubeOwnCA writes a CA that some other tool made.
func kubeOwnCA(t *testing.T, name string) (cert, key string) {
	t.Helper()
	signer, err := pki.GenerateKey(pki.DefaultKeyType)
	testkit.Must(t, err)
	ca, err := pki.NewCA(pkix.Name{CommonName: name}, signer, time.Now(), 3000)
	testkit.Must(t, err)
	keyPEM, err := pki.EncodeKey(signer)
	testkit.Must(t, err)
	dir := t.TempDir()
	return testkit.WriteFile(t, dir, "ca.crt", string(pki.EncodeCertificates(ca))), testkit.WriteFile(t, dir, "ca.key", string(keyPEM))
}

func (s *kubeSite) hasCAs(commonNames map[string]string, keys ...string) {
	s.t.Helper()
	for name, want := range commonNames {
		if got := s.tree("cp1").cas(name)[0].Subject.CommonName; got != want {
			s.t.Errorf("%s is %s, not %s", name, got, want)
		}
	}
	found, err := filepath.Glob(filepath.Join(s.dir, "ca", "*ca.key"))
	testkit.Must(s.t, err)
	for i := range found {
		found[i] = filepath.Base(found[i])
	}
	kubeExpect(s.t, found, keys...)
}

func TestKubernetesTakesEachCAByName(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	cert, key := kubeOwnCA(t, "corp")
	flags := []string{"--ca-cert", "etcd-ca=" + cert, "--ca-key", "etcd-ca=" + key}
	testkit.Contains(t, site.refuses("issue", "--ca-cert", cert, "--ca-key", key), "does not say which CA", "ca, front-proxy-ca, etcd-ca")
	testkit.Contains(t, site.refuses(append([]string{"issue", "--ca-cert", "ca=" + cert, "--ca-key", "ca=" + key}, flags...)...), "would share a key")
	testkit.Contains(t, site.refuses(append([]string{"issue", "--copy-ca-keys"}, flags...)...), "never copied")

	site.run(append([]string{"issue"}, flags...)...)
	site.isSettled()
	site.hasCAs(map[string]string{"ca": "kubernetes", "etcd-ca": "corp"}, "ca.key", "front-proxy-ca.key")
	kubeExpect(t, site.changes(append([]string{"renew", "hosts/cp1/pki/etcd/peer"}, flags...)...), "hosts/cp1/pki/etcd/peer")
}

func TestKubernetesWithAVaultMountForEachCA(t *testing.T) {
	site, vault := newKubeSite(t, kubeStacked), vaulttest.Start(t)
	testkit.Build(t, "./cmd/sanmint-signer-vault")
	mounted := map[string]string{"ca": vault.MountCA(t, "kube", "87000h"), "etcd-ca": vault.MountCA(t, "etcd", "87000h")}
	site.env = vault.Env(vault.Token(t, "kube/sign-verbatim", "etcd/sign-verbatim"))
	testkit.Contains(t, site.refuses("issue", "--signer", "vault", "--signer-option", "mount=kube"), "would share a key")

	flags := []string{"--signer", "ca=vault", "--signer-option", "ca=mount=kube", "--signer", "etcd-ca=vault", "--signer-option", "etcd-ca=mount=etcd"}
	site.run(append([]string{"issue"}, flags...)...)
	site.hasCAs(map[string]string{"front-proxy-ca": "front-proxy-ca"}, "front-proxy-ca.key")
	for name, ca := range mounted {
		if strings.TrimSpace(site.tree("cp1").read(kubeCAs[name])) != strings.TrimSpace(ca) {
			t.Errorf("%s is not Vault's", name)
		}
	}
	if renewed := site.changes(append([]string{"renew"}, flags...)...); len(renewed) != 30 {
		t.Errorf("renewed %q", renewed)
	}
	site.isSettled(flags...)
	kubeExpect(t, site.tree("cp1").leaf("super-admin.conf").Subject.Organization, "system:masters")
}

func TestKubernetesCAKeysStayHomeUnlessAskedFor(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	holders := func() (files []string) {
		for file := range site.snapshot() {
			for name := range kubeCAs {
				if strings.HasPrefix(file, "hosts/") && testkit.ReadFile(t, site.dir, file) == testkit.ReadFile(t, site.dir, "ca", name+".key") {
					testkit.Contains(t, site.snapshot()[file], "-rw------- ")
					files = append(files, file)
				}
			}
		}
		return files
	}
	site.run("issue")
	kubeExpect(t, holders())
	site.run("issue", "--copy-ca-keys", "--limit", "cp1,w1")
	kubeExpect(t, holders(), "hosts/cp1/pki/ca.key", "hosts/cp1/pki/front-proxy-ca.key", "hosts/cp1/pki/etcd/ca.key")
}

func TestKubernetesPrunesAHostsWholeTree(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	site.run("issue", "--copy-ca-keys")
	for _, c := range []struct {
		host, line string
		flags      []string
	}{{"w2", "w2 ip=192.0.2.22\n", nil}, {"cp2", "cp2 ip=192.0.2.12\n", []string{"--force"}}} {
		testkit.WriteFile(t, "", site.inventory, strings.Replace(testkit.ReadFile(t, site.inventory), c.line, "", 1))
		before, kubelet := site.snapshot(), site.tree(c.host).read("kubelet.conf")
		testkit.Contains(t, site.run("issue"), "hosts/"+c.host+"/kubelet", "departed")
		if c.flags != nil {
			testkit.Contains(t, site.refuses("issue", "--prune-hosts"), "a member: cp2", "--force")
		}
		site.run(append([]string{"issue", "--prune-hosts"}, c.flags...)...)
		after := site.snapshot()
		for file := range before {
			if _, stayed := after[file]; stayed == strings.HasPrefix(file, "hosts/"+c.host+"/") {
				t.Errorf("after pruning %s, %s is there: %v", c.host, file, stayed)
			}
		}
		archived, _ := filepath.Glob(filepath.Join(site.dir, "archive", "*", "hosts", c.host, "kubelet.conf"))
		if len(archived) != 1 || testkit.ReadFile(t, archived[0]) != kubelet {
			t.Errorf("the archive has %q", archived)
		}
		site.isSettled()
	}
}

func TestKubernetesNeverReplacesTheServiceAccountKey(t *testing.T) {
	site := newKubeSite(t, kubeStacked)
	site.run("issue")
	key := site.tree("cp1").read("pki/sa.key")
	site.run("issue", "--rekey", "--key-type", "ecdsa-p384")
	if site.tree("cp1").read("pki/sa.key") != key {
		t.Error("--rekey replaced it")
	}
	testkit.Must(t, os.Remove(filepath.Join(site.dir, "ca", "sa.key")))
	testkit.Contains(t, site.refuses("issue"), "sa.key is not", "void every token")
}
