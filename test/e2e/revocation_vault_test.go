package e2e

import (
	"crypto/x509"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
)

// Vault revokes only the serial numbers that it has on record.

func (s *etcdSite) listsAsRevoked(cert *x509.Certificate) {
	s.t.Helper()
	crl, err := x509.ParseRevocationList([]byte(testkit.ReadFile(s.t, s.crlPath())))
	testkit.Must(s.t, err)
	if !slices.ContainsFunc(crl.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool { return e.SerialNumber.Cmp(cert.SerialNumber) == 0 }) {
		s.t.Fatalf("the CRL lacks %v", cert.Subject)
	}
}

func TestRevocationAfterARotationToVault(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	site.issue()
	site.run("revoke", "master1")
	_, _, flags := site.useVault()
	revoke := append([]string{"revoke", "master2"}, flags...)
	site.run(append([]string{"ca", "rotate", "start"}, flags...)...)
	site.run(append([]string{"ca", "rotate", "switch"}, flags...)...)
	// The host's certificate from the old CA still works, and Vault cannot list it.
	testkit.Contains(t, site.leavesAlone(1, revoke...), "ca rotate finish")
	// Nor can it make the lost list again, which must not stop a run that needs none.
	testkit.Must(t, os.Remove(site.crlPath()))
	testkit.Contains(t, site.issue(flags...), "copy it back from any member")

	site.run("ca", "rotate", "finish")
	site.run(revoke...)
	site.listsAsRevoked(site.certificate("node-master2"))
}

func TestRevocationAfterVaultHasTidied(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	vault, _, flags := site.useVault()
	site.issue(flags...)
	vault.Write(t, "etcd/roles/brief", map[string]any{"max_ttl": "8s"})
	site.env = append(site.env, vault.Env(vault.Token(t, "etcd/sign-verbatim/brief", "etcd/revoke"))...)
	site.run(append([]string{"renew", "node-master1", "--rekey", "--signer-option", "role=brief"}, flags...)...)
	site.run(append([]string{"revoke", "pki/node-master1.pem"}, flags...)...)
	site.listsAsRevoked(site.certificate("node-master1"))

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(500 * time.Millisecond) {
		vault.Write(t, "etcd/tidy", map[string]any{"tidy_cert_store": true, "tidy_revoked_certs": true, "safety_buffer": "1s"})
		revoked, err := vault.Client.Logical().List("etcd/certs/revoked")
		testkit.Must(t, err)
		if revoked == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("Vault still holds the expired certificate")
		}
	}
	site.run(append([]string{"revoke", "master2"}, flags...)...)
	site.listsAsRevoked(site.certificate("node-master2"))
}
