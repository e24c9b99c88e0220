package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

const srvInventory = `[etcd]
thor01.example.com ip=127.0.0.11
thor02.example.com ip=127.0.0.12
thor03.example.com ip=127.0.0.13
`

// srvSite is a cluster that knows its peers from DNS alone. etcd asks the system's resolver, so it
// needs testkit.InNamespace.
type srvSite struct {
	*etcdSite
	cluster etcdtest.Cluster
}

// newSRVSite publishes the members' records. No member has a peer CA: they trust ca.pem as a system root.
func newSRVSite(t *testing.T, version string) *srvSite {
	t.Helper()
	site := newEtcdSite(t, srvInventory)
	site.env = nil // look-ups stay on, as by default
	configs := etcdtest.FromDir(version, site.dir, "thor01.example.com", "thor02.example.com", "thor03.example.com")
	for i := range configs {
		config := &configs[i]
		config.Host, config.Address = config.Name, fmt.Sprintf("127.0.0.%d", 11+i)
		config.Flags, config.Env = []string{"--discovery-srv=example.com"}, []string{"SSL_CERT_FILE=" + config.Peer.CA}
		config.Peer.CA = ""
	}
	cluster := etcdtest.New(t, configs...)
	var zone strings.Builder
	for _, m := range cluster {
		fmt.Fprintf(&zone, "%s A %s\n", m.Host, m.Address)
		fmt.Fprintf(&zone, "_etcd-server-ssl._tcp.example.com SRV 0 0 %d %s.\n", m.PeerPort, m.Host)
		fmt.Fprintf(&zone, "_etcd-client-ssl._tcp.example.com SRV 0 0 %d %s.\n", m.ClientPort, m.Host)
	}
	dnstest.StartAt(t, "127.0.0.1:53", zone.String())
	return &srvSite{site, cluster}
}

// onEachEtcdWithSRV runs a test in a network of its own for each version of etcd.
func onEachEtcdWithSRV(t *testing.T, test func(*srvSite)) {
	t.Helper()
	onEachEtcd(t, func(site *etcdSite, version string) {
		if testkit.InNamespace(site.t) {
			test(newSRVSite(site.t, version))
		}
	})
}

// serves also has etcdctl find the members through DNS, and verify the bare domain.
func (s *srvSite) serves() {
	s.t.Helper()
	s.cluster.WaitHealthy()
	admin := s.files("admin-thor01.example.com")
	storesAndServes(s.t, s.cluster, admin)
	members := testkit.Command{Env: []string{"ETCDCTL_API=3", "NO_PROXY=*", "no_proxy=*"}, Args: []string{
		testkit.Program(s.t, "etcdctl"), "--discovery-srv=example.com", "--insecure-discovery=false", "--dial-timeout=30s", "--command-timeout=30s",
		"--cacert=" + admin.CA, "--cert=" + admin.Cert, "--key=" + admin.Key, "member", "list",
	}}.Run(s.t).Stdout
	testkit.Contains(s.t, members, s.cluster[0].PeerURL, s.cluster[1].PeerURL, s.cluster[2].PeerURL)
}

// failsForTheBareDomain is the control: the members find each other, and refuse each other's names.
func (s *srvSite) failsForTheBareDomain() {
	s.t.Helper()
	for _, member := range s.cluster {
		member.WaitLog(", not example.com")
	}
	if result := s.cluster[0].Etcdctl(s.cluster[0].Client, "--command-timeout=2s", "put", "key", "value"); result.Code == 0 {
		s.t.Fatal("the cluster formed without the bare domain")
	}
}

func TestDiscoveryWithoutAPeerCA(t *testing.T) {
	onEachEtcdWithSRV(t, func(site *srvSite) {
		site.issue("--discovery-srv", "example.com")
		site.cluster.Start()
		site.serves()
	})
}

func TestDiscoveryWithAPeerCA(t *testing.T) {
	onEachEtcdWithSRV(t, func(site *srvSite) {
		site.issue("--discovery-srv", "example.com")
		for _, member := range site.cluster {
			member.Env = nil
			member.SetFlags("--peer-trusted-ca-file="+member.Server.CA, "--peer-client-cert-auth")
		}
		site.cluster.Start()
		site.serves()
	})
}

func TestDiscoveryFailsWithoutTheBareDomain(t *testing.T) {
	onEachEtcdWithSRV(t, func(site *srvSite) {
		site.issue()
		site.cluster.Start()
		site.failsForTheBareDomain()

		// The fix needs no restart.
		site.issue("--discovery-srv", "example.com")
		site.cluster.WaitHealthy()
	})
}

// nginx ends TLS at the advertised ports, and etcd listens without it on 127.0.0.1.
const nginxServers = `
  server {
    listen %[1]s:%[2]d ssl;
    ssl_certificate %[4]s; ssl_certificate_key %[5]s;
    location / { proxy_pass http://127.0.0.1:%[2]d; }
  }
  server {
    listen %[1]s:%[3]d ssl http2;
    ssl_certificate %[4]s; ssl_certificate_key %[5]s;
    ssl_client_certificate %[6]s; ssl_verify_client on;
    location / { proxy_pass http://127.0.0.1:%[3]d; }
    location /etcdserverpb. { grpc_pass grpc://127.0.0.1:%[3]d; }
  }
`

func TestDiscoveryBehindNginx(t *testing.T) {
	onEachEtcdWithSRV(t, func(site *srvSite) {
		t := site.t
		site.issue("--discovery-srv", "example.com")
		dir := t.TempDir()
		conf := "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\nhttp {\n" +
			"  access_log off; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;\n"
		for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
			conf += "  " + kind + "_temp_path " + kind + ";\n"
		}
		if os.Geteuid() == 0 {
			conf = "user root; " + conf // the only user of a namespace that an ordinary user made
		}
		for _, m := range site.cluster {
			conf += fmt.Sprintf(nginxServers, m.Address, m.PeerPort, m.ClientPort, m.Server.Cert, m.Server.Key, m.Server.CA)
			m.RemoveFlags("--cert-file", "--key-file", "--trusted-ca-file", "--client-cert-auth", "--peer-cert-file", "--peer-key-file")
			m.SetFlags(fmt.Sprintf("--listen-peer-urls=http://127.0.0.1:%d", m.PeerPort), fmt.Sprintf("--listen-client-urls=http://127.0.0.1:%d", m.ClientPort))
		}
		nginx := exec.CommandContext(t.Context(), testkit.Program(t, "nginx"), "-e", "stderr", "-p", dir, "-c", testkit.WriteFile(t, dir, "nginx.conf", conf+"}\n"))
		nginx.Stderr = t.Output()
		testkit.Must(t, nginx.Start())
		t.Cleanup(func() { _ = nginx.Wait() })
		site.cluster.Start()
		site.serves()
	})
}
