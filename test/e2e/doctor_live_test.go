package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	dt "github.com/sanmint/sanmint/internal/doctor/doctortest"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

func (w *ward) probe(want string, args ...string) []finding.Finding {
	w.t.Helper()
	findings := runDoctor(w.t, testkit.Command{Args: append([]string{"--resolve=off"}, args...)})
	expectRules(w.t, findings, strings.Fields(want)...)
	return findings
}

// etcd rereads its certificate at each handshake, so one process shows every fault.
func TestDoctorWithOnlyAnEndpoint(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.ca.Leaf("server1", dt.ServerOnly)
		w.cluster.Start()
		w.cluster.WaitHealthy()
		url := w.patient.ClientURL
		w.probe("gateway-client-auth", w.liveFlags()...)
		w.probe("scheme-mismatch", "--endpoint", strings.Replace(url, "https", "http", 1))
		w.probe("unreachable", "--endpoint", fmt.Sprintf("127.0.0.1:%d", etcdtest.FreePort(t)))

		for rule, change := range map[string]dt.Change{
			"":                 dt.CommonName("healthy"),
			"expired":          dt.Days(-9, -1),
			"name-not-covered": dt.Names("etcd.example.com"),
			"ip-as-dns-san":    dt.DNSNames("127.0.0.1"),
			"missing-usage":    dt.ClientOnly,
		} {
			w.ca.Leaf("server1", change)
			w.probe(rule, "--endpoint", url, "--cacert", w.ca.Cert)
		}
		w.ca.Leaf("server1")
		other := dt.NewCA(t, w.ca.Dir, "other")
		stranger, far := other.Leaf("stranger"), w.ca.Leaf("far", dt.Names("192.0.2.7"))
		w.probe("untrusted-issuer", "--endpoint", url, "--cacert", other.Cert)
		w.probe("untrusted-issuer", "--endpoint", url, "--cert", stranger.Cert, "--key", stranger.Key)
		w.probe("peer-source-address", "--endpoint", w.patient.PeerURL, "--cert", far.Cert, "--key", far.Key)
	})
}

func TestDoctorTellsAPlainPort(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		url := etcdtest.Start(t, etcdtest.Config{Version: version})[0].ClientURL
		w := &ward{t: t}
		w.probe("", "--endpoint", url)
		w.probe("scheme-mismatch", "--endpoint", strings.Replace(url, "http", "https", 1))
	})
}

// configFile returns the start of a YAML file for the patient: all but its certificates.
func (w *ward) configFile() string {
	return fmt.Sprintf("data-dir: %q\nunsafe-no-fsync: true\nlisten-client-urls: %s\nadvertise-client-urls: %[2]s\nlisten-peer-urls: http://127.0.0.1:%d\n",
		w.patient.DataDir, w.patient.ClientURL, w.patient.PeerPort)
}

// With a configuration file, only 3.4 leaves the gateway off; the process tells which version it is.
func TestDoctorReadsAProcess(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		server, m := w.ca.Leaf("server1", dt.ServerOnly), w.patient
		w.write("etcd.yml", w.configFile(),
			fmt.Sprintf("client-transport-security: {cert-file: %q, key-file: %q, trusted-ca-file: %q}\n", server.Cert, server.Key, server.CA))
		m.Args, m.Env = nil, []string{"ETCD_CONFIG_FILE=" + w.ca.Dir + "/etcd.yml"}
		m.Start()
		m.WaitHealthy()
		status, rule := "503", "gateway-client-auth"
		if version == "3.4" {
			status, rule = "404", ""
		}
		testkit.Contains(t, w.complaint(), status)
		w.probe(rule, "--pid", strconv.Itoa(m.PID()))
		w.probe(rule, append(w.liveFlags(), "--config", w.ca.Dir+"/etcd.yml")...)

		later := time.Now().Add(time.Minute)
		testkit.Must(t, os.Chtimes(server.CA, later, later))
		w.probe(rule+" ca-changed", "--pid", strconv.Itoa(m.PID()))
	})
}

func TestDoctorCuresFilesThatEtcdMayNotRead(t *testing.T) {
	t.Parallel()
	nobody, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		testkit.Unavailable(t, "it takes root to run etcd as nobody")
	}
	w := newWard(t, "3.4", 1) // the one that is installed for all users
	m := w.patient
	uid, _ := strconv.Atoi(nobody.Uid)
	m.User = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	testkit.Must(t, os.Chmod(filepath.Dir(m.DataDir), 0o777))
	testkit.Must(t, os.Chmod(filepath.Dir(filepath.Dir(m.DataDir)), 0o755))
	testkit.Must(t, os.Chmod(w.ca.Dir, 0o700))
	m.Start()
	testkit.Contains(t, m.WaitExit(), ".pem: permission denied")

	unit := testkit.WriteFile(t, t.TempDir(), "etcd.service", "[Service]\nUser=nobody\nEnvironmentFile="+envFileOf(t, m)+"\nExecStart=/usr/bin/etcd\n")
	findings := runDoctor(t, testkit.Command{Args: []string{"--resolve=off", "--config", unit}})
	expectRules(t, findings, "file-permission")
	for _, f := range findings {
		if strings.HasPrefix(f.Subject, filepath.Dir(w.ca.Dir)) { // never the machine's own directories
			w.apply(m, f.Fix)
		}
	}
	m.Restart()
	w.probe("", "--config", unit)
}

func TestDoctorBehindAProxy(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		ca := dt.NewCA(t, t.TempDir(), "ca")
		cluster := etcdtest.New(t, etcdtest.Config{Version: version})
		m := cluster[0]
		target, err := url.Parse(m.ClientURL)
		testkit.Must(t, err)
		leaf := ca.Leaf("proxy", dt.ServerOnly)
		pair, err := tls.LoadX509KeyPair(leaf.Cert, leaf.Key)
		testkit.Must(t, err)
		proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
		proxy.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		proxy.StartTLS()
		defer proxy.Close()
		m.SetFlags("--advertise-client-urls=" + proxy.URL)
		cluster.Start()
		cluster.WaitHealthy()

		w := &ward{t: t}
		w.probe("", append([]string{"--endpoint", proxy.URL, "--cacert", ca.Cert, "--"}, m.Args...)...)
		w.probe("name-not-covered", append([]string{"--endpoint", strings.Replace(proxy.URL, "127.0.0.1", "localhost", 1), "--"}, m.Args...)...)
	})
}
