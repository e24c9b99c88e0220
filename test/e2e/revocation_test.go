package e2e

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	zx509 "github.com/zmap/zcrypto/x509"
	"github.com/zmap/zlint/v3"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

func (s *etcdSite) crlPath() string { return filepath.Join(s.dir, "ca.crl") }

func (s *etcdSite) enforceCRL(member *etcdtest.Member) {
	s.t.Helper()
	member.SetFlags("--client-crl-file="+s.crlPath(), "--peer-crl-file="+s.crlPath())
	member.Restart()
}

// hasSoundCRL checks the CRL with zlint and OpenSSL, which unlike etcd verifies its signature.
func (s *etcdSite) hasSoundCRL(revoked, accepted etcdtest.TLS) {
	t := s.t
	t.Helper()
	crl, err := zx509.ParseRevocationList([]byte(testkit.ReadFile(t, s.crlPath())))
	testkit.Must(t, err)
	if failed := failedLints(t, zlint.LintRevocationListEx(crl, rfcLints(t))); len(failed) > 0 {
		t.Errorf("the CRL fails %v", failed)
	}
	for _, version := range testkit.OpenSSLVersions {
		verify := []string{testkit.Program(t, "openssl-"+version), "verify", "-CAfile", "ca.pem", "-crl_check", "-CRLfile", s.crlPath()}
		testkit.Run(t, s.dir, append(slices.Clone(verify), accepted.Cert)...)
		testkit.Contains(t, testkit.Try(t, s.dir, append(verify, revoked.Cert)...).Output(), "certificate revoked")
	}
}

func TestRevocationShutsOutOneClient(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		testkit.WriteFile(t, site.home, "hosts.ini", threeMembersINI+"master3 ip=127.0.0.23\n")
		site.issue()
		cluster := etcdtest.Start(t, site.members(version)...)
		// Whoever has the key can use each certificate that was ever made for it.
		earlier := site.copyOf("node-master2")
		site.run("renew")
		stolen, stolenKey, departed := site.copyOf("node-master2"), site.key("node-master2"), site.copyOf("node-master3")
		for _, client := range []etcdtest.TLS{earlier, stolen, departed} {
			storesAndServes(t, cluster, client)
		}

		testkit.Contains(t, site.run("revoke", "master2"), "--client-crl-file", "--peer-crl-file")
		site.enforceCRL(cluster[0])
		turnsAway(t, cluster[0], stolen, "revoked")
		turnsAway(t, cluster[0], earlier, "revoked")
		site.issue()
		if pki.SameKey(site.certificate("node-master2").PublicKey, stolenKey.Public()) {
			t.Error("the replacement is on the revoked key")
		}
		for _, client := range []string{"node-master1", "node-master2", "node-master3", "admin-etcd3"} {
			storesAndServes(t, cluster, site.files(client))
		}
		site.hasSoundCRL(stolen, site.files("node-master2"))

		// etcd reads the list at each connection, and the list keeps its earlier entries.
		testkit.WriteFile(t, site.home, "hosts.ini", threeMembersINI)
		site.issue("--prune-hosts", "--revoke")
		turnsAway(t, cluster[0], departed, "revoked")
		turnsAway(t, cluster[0], stolen, "revoked")
		storesAndServes(t, cluster, site.files("node-master1"))
		site.leavesAlone(0, "issue", "-i", "hosts.ini")
	})
}

// useCAWithoutKeyUsage makes the CA as kubespray's script does.
func (s *etcdSite) useCAWithoutKeyUsage(extensions ...string) {
	t := s.t
	t.Helper()
	testkit.Must(t, os.Mkdir(s.dir, 0o700))
	conf := testkit.WriteFile(t, t.TempDir(), "openssl.conf",
		"[req]\ndistinguished_name = dn\nx509_extensions = ca\n[dn]\n[ca]\nbasicConstraints = critical,CA:true\n"+strings.Join(extensions, "\n"))
	testkit.Run(t, s.dir, testkit.Program(t, "openssl-3.0"), "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "36500",
		"-config", conf, "-subj", "/CN=etcd-ca", "-keyout", "ca-key.pem", "-out", "ca.pem")
	if usage := s.certificate("ca").KeyUsage; usage != x509.KeyUsage(0) {
		t.Fatalf("the CA has the key usage %v", usage)
	}
}

func TestRevocationUnderACAWithoutKeyUsage(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		// OpenSSL before 3.0 added no key identifier unless asked.
		site.useCAWithoutKeyUsage(map[string]string{"3.4": "subjectKeyIdentifier = none\nauthorityKeyIdentifier = none\n"}[version])
		site.issue()
		testkit.Must(t, os.RemoveAll(filepath.Join(site.dir, ".sanmint")))
		cluster := etcdtest.Start(t, site.members(version)[0])
		stolen := site.copyOf("node-master2")
		storesAndServes(t, cluster, stolen)

		site.run("revoke", "pki/node-master2.pem")
		site.enforceCRL(cluster[0])
		turnsAway(t, cluster[0], stolen, "revoked")
		storesAndServes(t, cluster, site.files("node-master1"))
		site.hasSoundCRL(stolen, site.files("node-master1"))
	})
}
