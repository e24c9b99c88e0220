package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

func TestClusterFormsAndServesEtcdctlAndTheGateway(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		site.issue()
		cluster := etcdtest.Start(t, site.members(version)...)
		for _, client := range []string{"admin-etcd2", "node-master1"} {
			storesAndServes(t, cluster, site.files(client))
		}
		if err := cluster[0].Health(etcdtest.TLS{CA: site.files("ca").CA}); err == nil {
			t.Error("etcd serves a client that has no certificate")
		}
		site.leavesAlone(0, "issue", "-i", "hosts.ini")
		site.leavesAlone(0, "check", "-i", "hosts.ini")
	})
}

func TestClusterGatewayFailsWithServerAuthAlone(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		site.issue()
		site.alter("member-etcd1", func(cert *x509.Certificate) { cert.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} })
		cluster := etcdtest.Start(t, site.members(version)[0])
		member, admin := cluster[0], site.files("admin-etcd1")
		if result := member.Etcdctl(admin, "put", "key", "value"); result.Code != 0 {
			t.Fatalf("etcdctl should work all the same: %s", result.Output())
		}
		if status, reply, err := member.Post(admin, "/v3/kv/range", `{"key":"a2V5"}`); status != http.StatusServiceUnavailable {
			t.Fatalf("got %d %s %v, want 503", status, reply, err)
		}
		member.WaitLog("incompatible key usage")

		testkit.Contains(t, site.issue(), "member-etcd1")
		member.Restart()
		servesStoredKey(t, cluster, admin)
	})
}

func TestClusterLosesNoRequestWhileEveryLeafIsRenewed(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		site.issue()
		cluster := etcdtest.Start(t, site.members(version)...)
		load := cluster.Load(site.files("node-master1"))
		for range 5 {
			before := map[string]*x509.Certificate{}
			for _, name := range site.leaves() {
				before[name] = site.certificate(name)
			}
			site.run("renew")
			for name, old := range before {
				if cert := site.certificate(name); cert.Equal(old) || !pki.SameKey(cert.PublicKey, old.PublicKey) {
					t.Fatalf("%s was not renewed on its key", name)
				}
			}
			load.Await(6)
		}
		if report := load.Verify(); len(report.Retried) > 0 {
			t.Errorf("requests failed: %v", report.Retried)
		}
		for _, member := range cluster {
			if !presentedBy(t, member).Equal(site.certificate("member-" + member.Name)) {
				t.Errorf("%s still presents an old certificate", member.Name)
			}
		}
	})
}

func presentedBy(t *testing.T, member *etcdtest.Member) *x509.Certificate {
	t.Helper()
	conn, err := tls.Dial("tcp", strings.TrimPrefix(member.ClientURL, "https://"), &tls.Config{InsecureSkipVerify: true})
	testkit.Must(t, err)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0]
}

func TestClusterClientCertificateIsRefusedAsAServer(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		site.issue()
		config := site.members(version)[0]
		config.Server = site.files("admin-etcd1")
		impostor := etcdtest.New(t, config)[0]
		impostor.Start()
		impostor.WaitLog("serving client traffic securely")
		result := impostor.Etcdctl(site.files("node-master1"), "--command-timeout=2s", "get", "key")
		if result.Code == 0 {
			t.Fatal("etcdctl accepts a client certificate from a server")
		}
		testkit.Contains(t, fmt.Sprint(impostor.Health(site.files("node-master1"))), "doesn't contain any IP SANs")

		// A client that checks no name, as etcd's gateway does not, is stopped by the usage.
		roots := x509.NewCertPool()
		roots.AddCert(site.certificate("ca"))
		for _, client := range []string{"admin-etcd1", "node-master1"} {
			_, err := site.certificate(client).Verify(x509.VerifyOptions{Roots: roots})
			testkit.Contains(t, fmt.Sprint(err), "incompatible key usage")
		}
	})
}

func TestClusterStoppedByExpiryComesBackAfterRenew(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		site.issue()
		cluster, admin := site.usedAndStopped(version), site.files("admin-etcd1")

		// The node has the certificates and the CA, and nothing else.
		site.expire(site.leaves()...)
		testkit.Must(t, os.Remove(filepath.Join(site.home, "hosts.ini")))
		testkit.Must(t, os.RemoveAll(filepath.Join(site.dir, ".sanmint")))
		cluster.Start()
		for _, member := range cluster {
			member.WaitLog("certificate has expired", "expired certificate")
		}
		if result := cluster[0].Etcdctl(admin, "--command-timeout=1s", "get", "key"); result.Code == 0 {
			t.Fatal("the cluster serves with expired certificates")
		}
		testkit.Contains(t, site.leavesAlone(1, "check"), "expired")

		site.run("renew")
		cluster.WaitHealthy()
		for _, member := range cluster {
			testkit.Contains(t, member.Etcdctl(admin, "get", "key").Output(), "value")
		}
		site.leavesAlone(0, "check")
	})
}
