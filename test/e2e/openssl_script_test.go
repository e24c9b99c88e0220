package e2e

import (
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
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

// scriptSite is a directory whose openssl.conf is the repaired form of the broken sample.
type scriptSite struct {
	*testing.T
	dir string
}

func newScriptSite(t *testing.T) scriptSite {
	t.Helper()
	s := scriptSite{t, t.TempDir()}
	testkit.WriteFile(t, s.dir, "openssl.conf", testkit.ReadFile(t, testkit.Root(), "pkg/opensslconf/testdata/broken.conf"))
	testkit.Run(t, s.dir, testkit.Sanmint(t), "repair", "--write", "openssl.conf")
	return s
}

// run calls a program, with sanmint on its PATH, as kubespray calls its script.
func (s scriptSite) run(masters, hosts string, program ...string) testkit.Result {
	s.Helper()
	if program == nil {
		program = []string{testkit.Sanmint(s), "make-ssl-etcd"}
	}
	return testkit.Command{
		Args: append(program, "-f", filepath.Join(s.dir, "openssl.conf"), "-d", filepath.Join(s.dir, "ssl")),
		Env:  []string{"MASTERS=" + masters, "HOSTS=" + hosts, "PATH=" + filepath.Dir(testkit.Sanmint(s)) + ":" + os.Getenv("PATH")},
	}.Run(s)
}

func (s scriptSite) certificate(path string) *x509.Certificate {
	s.Helper()
	certs, err := pki.ParseCertificates([]byte(testkit.ReadFile(s, s.dir, path)))
	testkit.Must(s, err)
	return certs[0]
}

func (s scriptSite) edit(from, to string) {
	s.Helper()
	conf := testkit.ReadFile(s, s.dir, "openssl.conf")
	testkit.Contains(s, conf, from)
	testkit.WriteFile(s, s.dir, "openssl.conf", strings.Replace(conf, from, to, 1))
}

// opensslLeaf makes a key and a certificate as kubespray's script does.
func (s scriptSite) opensslLeaf(openssl, stem, commonName string) {
	s.Helper()
	testkit.Run(s, s.dir, openssl, "req", "-newkey", "rsa:2048", "-nodes", "-keyout", stem+"-key.pem", "-subj", "/CN="+commonName, "-out", "leaf.csr")
	testkit.Run(s, s.dir, openssl, "x509", "-req", "-in", "leaf.csr", "-CA", "ssl/ca.pem", "-CAkey", "ssl/ca-key.pem",
		"-days", "36500", "-extensions", "ssl_client", "-extfile", "openssl.conf", "-out", stem+".pem")
}

func TestEtcdRunsOnMakeSSLEtcdFromARepairedFile(t *testing.T) {
	s := newScriptSite(t)
	s.run("master-01 master-02", "worker")
	ssl := filepath.Join(s.dir, "ssl")
	for _, version := range testkit.EtcdVersions {
		t.Run(version, func(t *testing.T) {
			cluster := etcdtest.Start(t, etcdtest.FromDir(version, ssl, "master-01", "master-02")...)
			cluster.Load(etcdtest.Files(ssl, "admin-master-01")).Verify() // through the gateway
			if result := cluster[1].Etcdctl(etcdtest.Files(ssl, "node-worker"), "put", "a", "b"); result.Code != 0 {
				t.Error(result.Output())
			}
		})
	}
}

func TestMakeSSLEtcdGivesWhatOpenSSLGives(t *testing.T) {
	describe := func(cert *x509.Certificate) string {
		lines := slices.Sorted(slices.Values(cert.DNSNames))
		for _, address := range cert.IPAddresses {
			lines = append(lines, address.String())
		}
		for _, extension := range cert.Extensions {
			if id := extension.Id.String(); id == "2.5.29.14" || id == "2.5.29.17" {
				extension.Value = nil // each key has its own identifier, and the order of names is free
			}
			lines = append(lines, fmt.Sprintf("%v %v %x", extension.Id, extension.Critical, extension.Value))
		}
		slices.Sort(lines)
		return fmt.Sprintf("%s by %s, %s for %d days\n%s", cert.Subject, cert.Issuer, pki.TypeOf(cert.PublicKey),
			pki.Days(cert.NotBefore, cert.NotAfter), strings.Join(lines, "\n"))
	}
	for version, extra := range map[string]string{"3.0": "", "4.0": "nsComment = made for etcd\nkeyUsage = critical, digitalSignature\n"} {
		openssl := testkit.Program(t, "openssl-"+version)
		s := newScriptSite(t)
		s.edit("[ssl_client]\n", "[ssl_client]\n"+extra)
		s.run("a.example.com", "10.0.0.1")
		for stem, commonName := range map[string]string{
			"member-a.example.com": "etcd-member-a", "admin-a.example.com": "etcd-admin-a", "node-10.0.0.1": "etcd-node-10",
		} {
			s.opensslLeaf(openssl, "theirs", commonName)
			if ours, theirs := describe(s.certificate("ssl/"+stem+".pem")), describe(s.certificate("theirs.pem")); ours != theirs {
				t.Errorf("sanmint: %s\nopenssl %s: %s", ours, version, theirs)
			}
			testkit.Run(t, s.dir, openssl, "verify", "-x509_strict", "-CAfile", "ssl/ca.pem", "ssl/"+stem+".pem")
		}
	}
}

func TestMakeSSLEtcdTakesOverFromTheScript(t *testing.T) {
	openssl := testkit.Program(t, "openssl-3.0")
	s := newScriptSite(t)
	testkit.Must(t, os.Mkdir(filepath.Join(s.dir, "ssl"), 0o700))
	testkit.Run(t, s.dir, openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "ssl/ca-key.pem",
		"-days", "36500", "-subj", "/CN=etcd-ca", "-out", "ssl/ca.pem")
	s.opensslLeaf(openssl, "ssl/node-old", "etcd-node-old")
	// changed runs the command and lists the PEM files that it wrote.
	changed := func(hosts string) string {
		before := testkit.Snapshot(t, filepath.Join(s.dir, "ssl"))
		s.run("", hosts)
		after := testkit.Snapshot(t, filepath.Join(s.dir, "ssl"))
		maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state || filepath.Ext(path) != ".pem" })
		return strings.Join(slices.Sorted(maps.Keys(after)), " ")
	}
	expect := func(step, got, want string) {
		if got != want {
			t.Fatalf("%s wrote %q, not %q", step, got, want)
		}
	}
	expect("the first run", changed("old"), "")
	expect("a new host", changed("old new"), "node-new-key.pem node-new.pem")
	expect("a rerun", changed("new old new"), "")

	// The template of kubespray repeats keys like this under ansible-core 2.20.
	s.edit("DNS.1 = localhost\n", "DNS.1 = localhost\nDNS.1 = joined.example\n")
	expect("a new name", changed("old new"), "node-new.pem node-old.pem")
	for _, name := range []string{"localhost", "joined.example"} {
		testkit.Must(t, s.certificate("ssl/node-old.pem").VerifyHostname(name))
	}
	s.edit("DNS.1 = joined.example\n", "")
	expect("a removed name", changed("new"), "node-new.pem")
	if s.certificate("ssl/node-new.pem").VerifyHostname("joined.example") == nil {
		t.Error("the removed name is still certified")
	}
	testkit.Run(t, s.dir, openssl, "verify", "-CAfile", "ssl/ca.pem", "ssl/node-old.pem", "ssl/node-new.pem")
}

func TestKubesprayTemplateRunsUnderBashX(t *testing.T) {
	s := newScriptSite(t)
	script := filepath.Join(s.dir, "make-ssl-etcd.sh")
	testkit.Command{
		Args: []string{
			testkit.Ansible(t, "2.20", "ansible"), "localhost", "-i", "localhost,", "-c", "local", "-m", "template",
			"-a", fmt.Sprintf(`{"src": %q, "dest": %q}`, filepath.Join(testkit.Root(), "examples/kubespray/make-ssl-etcd.sh.j2"), script),
			"-e", `{"certificates_key_size": 3072, "certificates_duration": 700, "ansible_python_interpreter": "{{ ansible_playbook_python }}"}`,
		},
		Env: []string{"ANSIBLE_HOME=" + s.dir, "ANSIBLE_REMOTE_TEMP=" + s.dir, "LC_ALL=C.UTF-8"},
	}.Run(t)
	result := s.run("", "worker", "bash", "-x", script)
	testkit.Contains(t, result.Stderr, "+ exec sanmint make-ssl-etcd")
	for _, path := range []string{"ssl/ca.pem", "ssl/node-worker.pem"} {
		cert := s.certificate(path)
		if keyType, days := pki.TypeOf(cert.PublicKey), pki.Days(cert.NotBefore, cert.NotAfter); keyType != "rsa-3072" || days != 700 {
			t.Errorf("%s has a key of type %s and lasts %d days", path, keyType, days)
		}
	}
}

// A reissue passes on nonRepudiation, which alone would forbid the key to sign a handshake.
func TestMakeSSLEtcdLeavesAUsableKeyUsageWhenTheFileDropsIt(t *testing.T) {
	const usage = "[ssl_client]\nkeyUsage = nonRepudiation, digitalSignature, keyEncipherment\n"
	s := newScriptSite(t)
	s.edit("[ssl_client]\n", usage)
	s.run("", "worker")
	s.edit(usage, "[ssl_client]\n")
	s.edit("DNS.1 = localhost\n", "DNS.1 = another.example\n")
	s.run("", "worker")
	if got := s.certificate("ssl/node-worker.pem").KeyUsage; got != 0 && got&x509.KeyUsageDigitalSignature == 0 {
		t.Errorf("the key usage is %#x", int(got))
	}
}
