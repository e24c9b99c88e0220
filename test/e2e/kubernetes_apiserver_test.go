package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

func (k kubeTree) pair(ca, stem string) etcdtest.TLS {
	return etcdtest.TLS{CA: k.path(kubeCAs[ca]), Cert: k.path("pki/" + stem + ".crt"), Key: k.path("pki/" + stem + ".key")}
}

func (k kubeTree) kubectl(config string, args ...string) testkit.Result {
	k.t.Helper()
	return testkit.Command{
		Args: append([]string{testkit.Program(k.t, "kubectl"), "--kubeconfig", k.path(config), "--request-timeout=30s"}, args...),
		Env:  []string{"HOME=" + k.t.TempDir(), "NO_PROXY=*", "no_proxy=*"},
	}.Try(k.t)
}

// whoami returns the user's name and groups, as the API server sees them.
func (k kubeTree) whoami(config string, flags ...string) string {
	k.t.Helper()
	result := k.kubectl(config, append([]string{"auth", "whoami", "-o", "json"}, flags...)...)
	var review struct {
		Status struct {
			UserInfo struct {
				Username string
				Groups   []string
			}
		}
	}
	if err := json.Unmarshal([]byte(result.Stdout), &review); err != nil {
		return result.Output()
	}
	user := review.Status.UserInfo
	return strings.Join(append([]string{user.Username}, slices.DeleteFunc(user.Groups, func(group string) bool { return group == "system:authenticated" })...), " ")
}

// startAPIServer starts kube-apiserver with the files and flags that kubeadm's manifest has.
func (k kubeTree) startAPIServer(etcdURL, serviceRange string) {
	k.t.Helper()
	cmd := exec.Command(testkit.Program(k.t, "kube-apiserver"), strings.Fields(`
		--advertise-address=`+kubeAddress+` --bind-address=:: --service-cluster-ip-range=`+serviceRange+` --authorization-mode=Node,RBAC
		--tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key --client-ca-file=ca.crt
		--etcd-servers=`+etcdURL+` --etcd-cafile=etcd/ca.crt --etcd-certfile=apiserver-etcd-client.crt --etcd-keyfile=apiserver-etcd-client.key
		--kubelet-client-certificate=apiserver-kubelet-client.crt --kubelet-client-key=apiserver-kubelet-client.key --kubelet-certificate-authority=ca.crt
		--proxy-client-cert-file=front-proxy-client.crt --proxy-client-key-file=front-proxy-client.key --requestheader-client-ca-file=front-proxy-ca.crt
		--requestheader-allowed-names=front-proxy-client --requestheader-username-headers=X-Remote-User
		--service-account-issuer=https://kubernetes.default.svc --service-account-key-file=sa.pub --service-account-signing-key-file=sa.key`)...)
	log, err := os.Create(filepath.Join(k.t.TempDir(), "log"))
	testkit.Must(k.t, err)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = k.path("pki"), []string{}, log, log
	testkit.Must(k.t, cmd.Start())
	k.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		log.Close()
		if text := testkit.ReadFile(k.t, log.Name()); k.t.Failed() {
			k.t.Logf("the API server's log ends:\n%s", text[max(0, len(text)-3000):])
		}
	})
	kubeAwait(k.t, "the API server is ready", func() bool {
		status, _, _ := k.pair("ca", "apiserver-kubelet-client").Request(http.MethodGet, "https://"+kubeAddress+":6443/readyz", "")
		return status == http.StatusOK
	})
}

func kubeAwait(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until " + what)
		}
	}
}

func (s *kubeSite) startEtcd(version, host, address string) *etcdtest.Member {
	tree := s.tree(host)
	return etcdtest.Start(s.t, etcdtest.Config{
		Version: version, Address: address,
		Server: tree.pair("etcd-ca", "etcd/server"), Peer: tree.pair("etcd-ca", "etcd/peer"), Client: tree.pair("etcd-ca", "etcd/healthcheck-client"),
	})[0]
}

func (s *kubeSite) hasTheRightIdentities() {
	s.t.Helper()
	for file, want := range map[string]string{
		"cp1/admin.conf":              "kubernetes-admin kubeadm:cluster-admins",
		"cp1/super-admin.conf":        "kubernetes-super-admin system:masters",
		"cp1/controller-manager.conf": "system:kube-controller-manager",
		"cp1/scheduler.conf":          "system:kube-scheduler",
		"cp1/kubelet.conf":            "system:node:cp1 system:nodes",
		"w1/kubelet.conf":             "system:node:w1 system:nodes",
	} {
		if got := s.tree("").whoami(file); got != want {
			s.t.Errorf("%s is %q, not %q", file, got, want)
		}
	}
}

func TestKubernetesAPIServerOnStackedEtcd(t *testing.T) {
	testkit.Sanmint(t)
	if !testkit.InNamespace(t, kubeAddress) {
		return
	}
	const longName = "worker-pool-a-0001.europe-west4-a.c.some-long-project-name.internal"
	site := newKubeSite(t, kubeStacked+"[kube_node]\n"+longName+"\n")
	site.run("issue")
	cp1, etcd := site.tree("cp1"), site.startEtcd("3.6", "cp1", kubeAddress)
	cp1.startAPIServer(etcd.ClientURL, "10.233.0.0/18")
	site.hasTheRightIdentities()
	kubeExpect(t, []string{site.tree(longName).whoami("kubelet.conf")}, "system:node:"+longName+" system:nodes")

	testkit.Contains(t, cp1.kubectl("super-admin.conf", "create", "serviceaccount", "robot").Output(), "created")
	token := strings.TrimSpace(cp1.kubectl("super-admin.conf", "create", "token", "robot").Stdout)
	testkit.Contains(t, cp1.whoami("none", "--kubeconfig="+os.DevNull, "--server=https://"+kubeAddress+":6443", "--certificate-authority="+cp1.path("pki/ca.crt"), "--token="+token),
		"system:serviceaccount:default:robot")

	// The cluster's CA must not open etcd.
	intruder := cp1.pair("etcd-ca", "apiserver-kubelet-client")
	if etcd.Health(intruder) == nil {
		t.Error("etcd serves a client of the Kubernetes CA")
	}

	// The running server takes up a new name, and renewed kubeconfigs go on working.
	testkit.Contains(t, cp1.whoami("admin.conf", "--tls-server-name=api.example.com"), "not api.example.com")
	site.run("renew", "apiserver", "--san", "api.example.com")
	site.run("renew")
	kubeAwait(t, "the API server has its new name", func() bool {
		return strings.HasPrefix(cp1.whoami("admin.conf", "--tls-server-name=api.example.com"), "kubernetes-admin")
	})
	site.hasTheRightIdentities()
}

func TestKubernetesAPIServerDualStackOnExternalEtcd(t *testing.T) {
	testkit.Sanmint(t)
	if !testkit.InNamespace(t, kubeAddress, kubeAddress6, kubeEtcd) {
		return
	}
	site := newKubeSite(t, kubeExternalDualStack)
	site.run("issue")
	cp1 := site.tree("cp1")
	cp1.startAPIServer(site.startEtcd("3.6", "e1", kubeEtcd).ClientURL, "10.233.0.0/18,fd00:96::/112")
	site.hasTheRightIdentities()

	serviceIP := cp1.kubectl("super-admin.conf", "get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}").Stdout
	testkit.Must(t, cp1.leaf("pki/apiserver.crt").VerifyHostname(serviceIP))
	for _, flag := range []string{"--server=https://[" + kubeAddress6 + "]:6443", "--tls-server-name=fd00:96::1", "--tls-server-name=kubernetes.default.svc.corp.test"} {
		kubeExpect(t, []string{cp1.whoami("admin.conf", flag)}, "kubernetes-admin kubeadm:cluster-admins")
	}
}
