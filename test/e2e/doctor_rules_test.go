package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/sanmint/sanmint/internal/doctor/doctortest"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

type ailment struct {
	name, rule, symptom string
	logRule             string // what the log alone gives, if not rule; "-" when it cannot tell
	members             int    // default 1
	only                string // the one version that has the fault
	cause               func(w *ward)
}

// run calls test for each version of etcd that has the fault.
func (a ailment) run(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	if a.only == "" {
		onEachEtcdVersion(t, test)
		return
	}
	t.Parallel()
	test(t, a.only)
}

func (w *ward) openssl(args ...string) {
	w.t.Helper()
	testkit.Run(w.t, w.ca.Dir, append([]string{testkit.Program(w.t, "openssl-3.0")}, args...)...)
}

func (w *ward) write(name string, parts ...string) {
	testkit.WriteFile(w.t, w.ca.Dir, name, strings.Join(parts, ""))
}

func (w *ward) read(name string) string { return testkit.ReadFile(w.t, w.ca.Dir, name) }

const (
	wrongUsage   = "incompatible key usage"
	unknownCA    = "signed by unknown authority"
	outOfDate    = "has expired or is not yet valid"
	refusedByACL = "client certificate authentication failed"
)

var ailments = []ailment{
	{name: "server lacks clientAuth", rule: "gateway-client-auth", symptom: wrongUsage, cause: func(w *ward) { w.ca.Leaf("server1", dt.ServerOnly) }},
	{name: "server lacks serverAuth", rule: "missing-usage", symptom: wrongUsage, cause: func(w *ward) { w.ca.Leaf("server1", dt.ClientOnly) }},
	{
		name: "peer lacks clientAuth", rule: "missing-usage", symptom: wrongUsage, logRule: "-", members: 2,
		cause: func(w *ward) { w.ca.Leaf("peer1", dt.ServerOnly) },
	},
	{
		name: "peer of another CA", rule: "untrusted-issuer", symptom: unknownCA, members: 2,
		cause: func(w *ward) { dt.NewCA(w.t, w.ca.Dir, "other").Leaf("peer1") },
	},
	{name: "client auth without a CA", rule: "untrusted-issuer", symptom: unknownCA, cause: func(w *ward) { w.patient.RemoveFlags("--trusted-ca-file") }},
	{name: "intermediate missing", rule: "untrusted-issuer", symptom: unknownCA, cause: func(w *ward) { w.ca.Intermediate("sub").Leaf("server1") }},
	{name: "client of another CA", rule: "untrusted-issuer", symptom: unknownCA, cause: func(w *ward) {
		dt.NewCA(w.t, w.ca.Dir, "other").Leaf("client", dt.Names())
		w.live = true
	}},
	{name: "name absent", rule: "name-not-covered", symptom: "valid for 127.0.0.9, not 127.0.0.1", cause: func(w *ward) { w.ca.Leaf("server1", dt.Names("127.0.0.9")) }},
	{name: "name only in the CN", rule: "name-not-covered", symptom: "relies on legacy Common Name field", cause: func(w *ward) {
		w.ca.Leaf("server1", dt.Names(), dt.CommonName("localhost"))
		w.patient.ClientURL = fmt.Sprintf("https://localhost:%d", w.patient.ClientPort)
		w.patient.SetFlags("--advertise-client-urls=" + w.patient.ClientURL)
	}},
	{name: "address as a DNS SAN", rule: "ip-as-dns-san", symptom: "doesn't contain any IP SANs", cause: func(w *ward) { w.ca.Leaf("server1", dt.DNSNames("127.0.0.1")) }},
	{name: "key and certificate in one file", rule: "name-not-covered", symptom: "valid for 127.0.0.9, not 127.0.0.1", cause: func(w *ward) {
		server := w.ca.Leaf("server1", dt.Names("127.0.0.9"))
		w.write("server1.pem", w.read("server1.pem"), w.read("server1-key.pem"))
		w.patient.SetFlags("--key-file=" + server.Cert)
	}},
	{name: "expired", rule: "expired", symptom: outOfDate, cause: func(w *ward) { w.ca.Leaf("server1", dt.Days(-90, -1)) }},
	{name: "not yet valid", rule: "expired", symptom: outOfDate, cause: func(w *ward) { w.ca.Leaf("server1", dt.Days(1, 90)) }},
	{name: "CA expired", rule: "expired", symptom: outOfDate, cause: func(w *ward) {
		w.ca = dt.NewCA(w.t, w.ca.Dir, "ca", dt.Days(-90, -1))
		for _, name := range []string{"server1", "peer1", "client"} {
			w.ca.Leaf(name)
		}
	}},
	{name: "wrong key named", rule: "key-mismatch", symptom: "private key does not match public key", cause: func(w *ward) { w.patient.SetFlags("--key-file=" + w.client.Key) }},
	{name: "key lost", rule: "key-mismatch", symptom: "private key does not match public key", cause: func(w *ward) { w.write("peer1-key.pem", w.read("client-key.pem")) }},
	{name: "secp256k1", rule: "unusable-key", symptom: "unsupported elliptic curve", cause: func(w *ward) {
		w.openssl("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:secp256k1", "-noenc", "-subj", "/CN=k1",
			"-CA", "ca.pem", "-CAkey", "ca-key.pem", "-keyout", "server1-key.pem", "-out", "server1.pem")
	}},
	{name: "key in the CA file", rule: "key-in-ca-file", symptom: "malformed tbs certificate", cause: func(w *ward) {
		w.write("both.pem", w.read("ca.pem"), w.read("ca-key.pem"))
		w.patient.SetFlags("--peer-trusted-ca-file=" + filepath.Join(w.ca.Dir, "both.pem"))
	}},
	{name: "byte-order mark", rule: "unreadable-file", symptom: "failed to find any PEM data", cause: func(w *ward) { w.write("peer1.pem", "\ufeff", w.read("peer1.pem")) }},
	{name: "CR line ends", rule: "unreadable-file", symptom: "failed to find any PEM data", cause: func(w *ward) {
		w.write("peer1.pem", strings.ReplaceAll(w.read("peer1.pem"), "\n", "\r"))
	}},
	{name: "DER", rule: "unreadable-file", symptom: "failed to find any PEM data", cause: func(w *ward) {
		w.write("peer1.pem", string(w.ca.Leaf("peer1").Certificate.Raw))
	}},
	{name: "key not named", rule: "no-certificate", symptom: "KeyFile and CertFile", cause: func(w *ward) { w.patient.RemoveFlags("--peer-key-file") }},
	{
		name: "CN not allowed", rule: "name-not-allowed", symptom: refusedByACL, members: 2, only: "3.4",
		cause: func(w *ward) { w.patient.SetFlags("--peer-cert-allowed-cn=etcd") },
	},
	{name: "host name not allowed", rule: "name-not-allowed", symptom: refusedByACL, members: 2, cause: func(w *ward) {
		for _, m := range w.cluster {
			m.SetFlags("--peer-cert-allowed-hostname=peers.example.com")
		}
	}},
	{name: "both kinds allowed", rule: "allowed-names-conflict", symptom: "mutually exclusive", cause: func(w *ward) {
		w.patient.SetFlags("--peer-cert-allowed-cn=peer1", "--peer-cert-allowed-hostname=127.0.0.1")
	}},
	{name: "gateway and an allowed host name", rule: "gateway-allowed-hostname", symptom: refusedByACL, logRule: "-", cause: func(w *ward) {
		w.ca.Leaf("client")
		w.patient.SetFlags("--client-cert-allowed-hostname=127.0.0.1")
		w.gatewayStatus = http.StatusNotFound
	}},
	{name: "PEM CRL", rule: "crl-unusable", symptom: "malformed crl", only: "3.6", cause: func(w *ward) { w.patient.SetFlags("--client-crl-file=" + w.ca.CRL("crl.pem")) }},
	{name: "version 1 CRL", rule: "crl-unusable", symptom: "unsupported crl version", only: "3.6", cause: func(w *ward) {
		w.write("index", "")
		w.write("ca.conf", "[ca]\ndefault_ca=c\n[c]\ndatabase=index\ndefault_md=sha256\n")
		w.openssl("ca", "-config", "ca.conf", "-gencrl", "-crldays", "1", "-cert", "ca.pem", "-keyfile", "ca-key.pem", "-out", "v1.pem")
		w.openssl("crl", "-in", "v1.pem", "-outform", "DER", "-out", "v1.crl")
		w.patient.SetFlags("--client-crl-file=" + filepath.Join(w.ca.Dir, "v1.crl"))
	}},
	{name: "CRL missing", rule: "crl-unusable", symptom: "no such file", cause: func(w *ward) { w.patient.SetFlags("--client-crl-file=" + filepath.Join(w.ca.Dir, "ca.crl")) }},
	{name: "revoked", rule: "revoked", symptom: " revoked", cause: func(w *ward) { w.patient.SetFlags("--client-crl-file=" + w.ca.CRL("ca.crl", w.ca.Leaf("server1"))) }},
	{name: "http listener", rule: "scheme-mismatch", symptom: "gave HTTP response|first record does not look|EOF", logRule: "-", cause: func(w *ward) {
		w.patient.SetFlags("--listen-client-urls=" + strings.Replace(w.patient.ClientURL, "https", "http", 1))
	}},
	{name: "flag of a later version", rule: "invalid-setting", symptom: "flag provided but not defined", only: "3.4", cause: func(w *ward) {
		w.patient.SetFlags("--client-cert-file="+w.client.Cert, "--client-key-file="+w.client.Key)
	}},
	{name: "flag of an earlier version", rule: "invalid-setting", symptom: "flag provided but not defined: -peer-ca-file", cause: func(w *ward) {
		w.patient.SetFlags("--peer-ca-file=" + w.ca.Cert)
	}},
	{name: "flag and variable", rule: "invalid-setting", symptom: "conflicting environment variable", cause: func(w *ward) {
		w.patient.Env = []string{"ETCD_NAME=" + w.patient.Name}
		w.unit = true
	}},
	{name: "CA added since the start", rule: "ca-changed", symptom: unknownCA, logRule: "untrusted-issuer", cause: func(w *ward) {
		w.cluster.Start()
		w.cluster.WaitHealthy()
		next := dt.NewCA(w.t, w.ca.Dir, "next")
		next.Leaf("client")
		w.write("ca.pem", w.read("ca.pem"), w.read("next.pem"))
		w.live = true
	}},
	{name: "CA replaced since the start", rule: "ca-changed", symptom: unknownCA, logRule: "untrusted-issuer", cause: func(w *ward) {
		w.cluster.Start()
		w.cluster.WaitHealthy()
		w.ca = dt.NewCA(w.t, w.ca.Dir, "ca")
		for _, name := range []string{"server1", "peer1", "client"} {
			w.ca.Leaf(name)
		}
		w.live = true
	}},
	{name: "gateway caller with a CN", rule: "gateway-common-name", symptom: "CommonName of client sending a request", cause: func(w *ward) {
		w.cluster.Start()
		w.cluster.WaitHealthy()
		for _, command := range []string{"user add root --no-password", "user grant-role root root", "auth enable"} {
			w.patient.Etcdctl(w.client, strings.Fields(command)...)
		}
		w.live, w.gatewayStatus = true, http.StatusForbidden // let in, and not yet logged in
	}},
}

func TestDoctorCures(t *testing.T) {
	t.Parallel()
	for _, a := range ailments {
		t.Run(a.name, func(t *testing.T) {
			a.run(t, func(t *testing.T, version string) {
				w := newWard(t, version, max(a.members, 1))
				a.cause(w)
				w.cure(a.rule, a.symptom, strings.TrimPrefix(cmp.Or(a.logRule, a.rule), "-"))
			})
		})
	}
}

// openssl would ask the terminal for the passphrase.
func TestDoctorCuresAnEncryptedKey(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.openssl("pkey", "-in", "peer1-key.pem", "-aes128", "-passout", "pass:secret", "-out", "locked.pem")
		w.patient.SetFlags("--peer-key-file=" + filepath.Join(w.ca.Dir, "locked.pem"))
		w.shellPrelude = `openssl() { command openssl "$@" -passin pass:secret; }` + "\n"
		w.cure("unusable-key", "failed to parse private key", "unusable-key")
	})
}

func TestDoctorCuresAMissingFile(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		path := w.patient.Peer.Cert
		testkit.Must(t, os.Rename(path, path+".away"))
		w.shellPrelude = finding.Command("mv", path+".away", path) + "\n" // "put the file there"
		w.cure("missing-file", "no such file or directory", "missing-file")
	})
}

// inDomain returns two members of example.com, inside a namespace with their DNS; or nil outside it.
func inDomain(t *testing.T, version string, flags ...string) *ward {
	t.Helper()
	testkit.Sanmint(t) // built while the module proxy can be reached
	if !testkit.InNamespace(t) {
		return nil
	}
	w := newWard(t, version, 2, func(i int, config *etcdtest.Config) {
		config.Address, config.Host = fmt.Sprintf("127.0.0.%d", 11+i), fmt.Sprintf("thor0%d.example.com", i+1)
		config.Flags = append(config.Flags, flags...)
	})
	w.dns = dnstest.StartAt(t, "127.0.0.1:53", "")
	for i, m := range w.cluster {
		w.ca.Leaf(fmt.Sprintf("server%d", i+1), dt.Names(m.Host))
		w.ca.Leaf(fmt.Sprintf("peer%d", i+1), dt.Names(m.Host, "127.0.0.1"))
		w.setZone(append(w.zone, m.Host+" A "+m.Address)...)
	}
	return w
}

func (w *ward) publish(service string, members ...*etcdtest.Member) {
	for _, m := range members {
		w.setZone(append(w.zone, fmt.Sprintf("_%s._tcp.example.com. SRV 0 0 %d %s.", service, m.PeerPort, m.Host))...)
	}
}

func TestDoctorCuresWithDNS(t *testing.T) {
	t.Parallel()
	const srv = "--discovery-srv=example.com"
	const notFound = "cannot find local etcd member|error setting up initial cluster"
	for _, a := range []struct {
		flag string
		ailment
	}{
		{srv, ailment{rule: "srv-plain-record", symptom: notFound, cause: func(w *ward) { w.publish("etcd-server", w.cluster...) }}},
		{srv, ailment{rule: "srv-member-missing", symptom: "cannot find local etcd member", logRule: "-", cause: func(w *ward) { w.publish("etcd-server-ssl", w.cluster[1]) }}},
		{srv, ailment{rule: "srv-both-records", symptom: "cluster ID mismatch", logRule: "-", only: "3.6", cause: func(w *ward) {
			w.publish("etcd-server-ssl", w.cluster...)
			w.publish("etcd-server", w.cluster...)
		}}},
		{srv, ailment{rule: "srv-lookup", symptom: "error querying DNS SRV records", logRule: "-", cause: func(w *ward) {
			w.publish("etcd-server-ssl", w.cluster...)
			records := []string{"_etcd-server-ssl._tcp.example.com", "_etcd-server._tcp.example.com"}
			w.dns.Set(dnstest.Fail, records...)
			w.operator = func() { w.dns.Set(dnstest.Answer, records...) } // "mend the DNS server"
		}}},
		{srv, ailment{rule: "srv-domain-san", symptom: ", not example.com", cause: func(w *ward) {
			w.publish("etcd-server-ssl", w.cluster...)
			for _, m := range w.cluster {
				m.RemoveFlags("--peer-trusted-ca-file", "--peer-client-cert-auth")
				m.Env = []string{"SSL_CERT_FILE=" + w.ca.Cert}
			}
		}}},
		{"--log-level=info", ailment{rule: "peer-source-address", symptom: "does not match any of DNSNames", cause: func(w *ward) { w.ca.Leaf("peer1", dt.Names(w.patient.Host)) }}},
		{"--log-level=info", ailment{rule: "name-not-covered", symptom: "valid for thor02.example.com, not thor01.example.com", cause: func(w *ward) {
			w.ca.Leaf("server1", dt.Names(w.patient.Host), dt.ServerOnly) // so that no file nearby can stand in
			w.patient.RemoveFlags("--trusted-ca-file", "--client-cert-auth")
			testkit.Must(w.t, os.Remove(w.patient.Peer.Cert))
			w.patient.SetFlags("--peer-cert-file="+w.cluster[1].Peer.Cert, "--peer-key-file="+w.cluster[1].Peer.Key)
		}}},
	} {
		t.Run(a.rule, func(t *testing.T) {
			a.run(t, func(t *testing.T, version string) {
				if w := inDomain(t, version, a.flag); w != nil {
					a.cause(w)
					w.cure(a.rule, a.symptom, strings.TrimPrefix(cmp.Or(a.logRule, a.rule), "-"))
				}
			})
		})
	}
}

// Each member is sound on its own. Only their settings side by side show that they trust different CAs.
func TestDoctorCuresMembersWithDifferentCAs(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 2)
		other := dt.NewCA(t, w.ca.Dir, "other")
		other.Leaf("peer1")
		w.patient.SetFlags("--peer-trusted-ca-file=" + other.Cert)
		w.cluster.Start()
		w.awaitSymptom(unknownCA)
		expectRules(t, w.examine(w.patient))
		both := testkit.Command{Args: []string{"--resolve=off", "--config", envFileOf(t, w.patient), "--config", envFileOf(t, w.cluster[1])}}
		findings := runDoctor(t, both)
		expectRules(t, findings, "untrusted-issuer")
		for _, f := range findings {
			w.apply(nil, f.Fix)
		}
		for _, m := range w.cluster {
			m.Wipe()
		}
		w.cluster.Start()
		w.cluster.WaitHealthy()
		expectRules(t, runDoctor(t, both))
	})
}
