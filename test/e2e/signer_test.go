package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
	"github.com/sanmint/sanmint/internal/testkit/signertest"
	"github.com/sanmint/sanmint/internal/testkit/vaulttest"
)

// signerFlags builds a plugin, which lands beside sanmint, and returns the flags that select it.
func signerFlags(tb testing.TB, pkg string, options ...string) []string {
	tb.Helper()
	flags := []string{"--signer", strings.TrimPrefix(filepath.Base(testkit.Build(tb, pkg)), "sanmint-signer-")}
	for _, option := range options {
		flags = append(flags, "--signer-option", option)
	}
	return flags
}

// useVault starts a Vault with a CA at the mount "etcd", and gives the site a token with the documented policy.
func (s *etcdSite) useVault() (vault *vaulttest.Vault, ca string, flags []string) {
	s.t.Helper()
	vault = vaulttest.Start(s.t)
	ca = vault.MountCA(s.t, "etcd", "87000h")
	s.env = append(s.env, vault.Env(vault.Token(s.t, "etcd/sign-verbatim", "etcd/revoke"))...)
	return vault, ca, signerFlags(s.t, "./cmd/sanmint-signer-vault", "mount=etcd")
}

// runsOnSigner takes a cluster through its life, with a CA key that sanmint never has.
func (s *etcdSite) runsOnSigner(version, ca string, flags []string) {
	t := s.t
	t.Helper()
	if output := s.issue(flags...); strings.Contains(output, "warning") {
		t.Errorf("unexpected warning:\n%s", output)
	}
	if got := testkit.ReadFile(t, s.dir, "ca.pem"); got != ca {
		t.Fatalf("ca.pem is\n%s\nwant the signer's\n%s", got, ca)
	}
	cluster := etcdtest.Start(t, s.members(version)...)
	storesAndServes(t, cluster, s.files("node-master1"))
	s.leavesAlone(0, append([]string{"issue", "-i", "hosts.ini"}, flags...)...)
	s.leavesAlone(0, "check", "-i", "hosts.ini")

	before := s.certificate("member-etcd1")
	s.run(append([]string{"renew"}, flags...)...)
	if s.certificate("member-etcd1").Equal(before) {
		t.Error("renew left a certificate as it was")
	}
	servesStoredKey(t, cluster, s.files("node-master1"))

	stolen := s.copyOf("node-master2")
	s.run(append([]string{"revoke", "master2"}, flags...)...)
	s.enforceCRL(cluster[0])
	turnsAway(t, cluster[0], stolen, "revoked")
	servesStoredKey(t, cluster[:1], s.files("node-master1"))

	for path := range s.contents() {
		if key, err := pki.ParseKey([]byte(testkit.ReadFile(t, s.dir, path)), nil); err == nil && pki.SameKey(key.Public(), s.certificate("ca").PublicKey) || filepath.Base(path) == "ca-key.pem" {
			t.Errorf("%s holds a CA key", path)
		}
	}
}

func TestSignerVaultRunsACluster(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		_, ca, flags := site.useVault()
		site.runsOnSigner(version, ca, flags)
	})
}

func TestSignerSoftHSMRunsACluster(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		hsm := vaulttest.NewHSM(t)
		cert := hsm.ImportCA(t, "etcd-ca", "01", map[string]string{"3.4": "rsa", "3.6": "ec"}[version])
		site.env = append(site.env, hsm.Env()...)
		site.runsOnSigner(version, testkit.ReadFile(t, cert),
			signerFlags(t, "./cmd/sanmint-signer-pkcs11", "module="+vaulttest.Module, "token="+vaulttest.Label, "key=etcd-ca", "cert="+cert))
	})
}

func TestSignerVaultFailuresEachHaveTheirMessage(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	vault, _, flags := site.useVault()
	token := vault.Token(t)
	site.env = append(site.env, "VAULT_TOKEN="+token)
	messages := []string{"denied the token access to etcd/sign-verbatim", "is sealed", "cannot reach Vault"}
	for i, prepare := range []func(){func() {}, func() { testkit.Must(t, vault.Client.Sys().Seal()) }, vault.Stop} {
		prepare()
		output := site.leavesAlone(1, append([]string{"issue", "-i", "hosts.ini"}, flags...)...)
		testkit.Contains(t, output, "signer vault: ", vault.Address, "hint: ")
		for j, message := range messages {
			if want := map[bool]int{true: 1}[i == j]; strings.Count(output, message) != want || strings.Contains(output, token) {
				t.Errorf("want %q %d times, and no token, in:\n%s", message, want, output)
			}
		}
	}
}

func TestSignerVaultShortensALifetimeWithAWarning(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	vault, _, flags := site.useVault()
	vault.Write(t, "sys/mounts/etcd/tune", map[string]any{"max_lease_ttl": "2160h"})
	flags = append(flags, "--days", "365")
	testkit.Contains(t, site.issue(flags...), "warning")
	if cert := site.certificate("member-etcd1"); pki.Days(cert.NotBefore, cert.NotAfter) != 90 {
		t.Errorf("the certificate ends at %v, want 90 days", cert.NotAfter)
	}
	site.leavesAlone(0, append([]string{"issue", "-i", "hosts.ini"}, flags...)...)
}

// faultySigner returns the flags for a plugin that signs with the site's CA, and the file of its process IDs.
func (s *etcdSite) faultySigner(fault string) (flags []string, pids string) {
	s.t.Helper()
	dir := s.t.TempDir()
	key, pids := filepath.Join(dir, "key.pem"), filepath.Join(dir, "pids")
	testkit.Must(s.t, os.Rename(filepath.Join(s.dir, "ca-key.pem"), key))
	return signerFlags(s.t, signertest.Faulty, "fault="+fault, "pids="+pids, "cert="+s.files("ca").CA, "key="+key), pids
}

func TestSignerThatMisbehavesStoresNothing(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string][]string{
		"crash":         {"crashed", "exit status 7", "the card was pulled out"},
		"hang":          {"did not answer within 5s", "waiting for the card"},
		"garbage":       {"malformed certificate"},
		"other-key":     {"another key"},
		"other-subject": {"has CN=etcd-ca"},
		"other-names":   {"intruder.example.com"},
		"other-usages":  {"usage 1.3.6.1.5.5.7.3.3"},
		"wrong-issuer":  {"did not sign it"},
		"makes-ca":      {"the right to sign certificates"},
		"longer":        {"longer than asked"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			site := newEtcdSite(t, threeMembersINI)
			site.issue()
			flags, pids := site.faultySigner(fault)
			if fault == "hang" {
				flags = append(flags, "--signer-timeout", "5")
			}
			// One run has new keys, replaced keys and reissues to lose.
			testkit.WriteFile(t, site.home, "hosts.ini", threeMembersINI+"master3 ip=127.0.0.23\n")
			output := site.leavesAlone(1, append([]string{"issue", "-i", "hosts.ini", "--rekey"}, flags...)...)
			testkit.Contains(t, output, append(want, "signer", "nothing was written")...)
			signertest.NoProcessLeft(t, pids)
		})
	}
}

func TestSignerEndsWithAKilledSanmint(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	site.issue()
	flags, pids := site.faultySigner("freeze")
	args := site.command(append([]string{"renew"}, flags...)...).Args
	sanmint := exec.CommandContext(t.Context(), args[0], args[1:]...)
	sanmint.Dir = site.home
	sanmint.Env = append(sanmint.Environ(), append(site.env, "TMPDIR="+t.TempDir())...)
	testkit.Must(t, sanmint.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		written, _ := os.ReadFile(pids)
		plugin, _, _ := strings.Cut(string(written), " ")
		if stat, _ := os.ReadFile("/proc/" + plugin + "/stat"); strings.Contains(string(stat), ") T ") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the plugin did not come to a halt")
		}
	}
	testkit.Must(t, sanmint.Process.Kill())
	_ = sanmint.Wait()
	signertest.NoProcessLeft(t, pids)
}

func TestSignerIsRefusedBeforeItSigns(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	site.issue()
	renew := append([]string{"renew"}, signerFlags(t, signertest.Faulty)...)
	testkit.Contains(t, site.leavesAlone(1, renew...), "ca rotate")
	testkit.Contains(t, site.leavesAlone(1, slices.Concat(renew, []string{"--signer-sha256", strings.Repeat("0", 64)})...), "was not run")
	testkit.Contains(t, site.leavesAlone(1, slices.Concat(renew, []string{"--signer-option", "mount=pki"})...), `unknown option "mount"`)

	testkit.Must(t, os.Chmod(testkit.WriteFile(t, site.home, "sanmint-signer-here", "#!/bin/sh\n"), 0o755))
	site.env = append(site.env, "PATH=.:"+os.Getenv("PATH"))
	testkit.Contains(t, site.leavesAlone(1, "renew", "--signer", "here"), "found no program sanmint-signer-here")
}
