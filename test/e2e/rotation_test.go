package e2e

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

// rollout is a cluster whose members and client each have a copy of their files, so that during a step
// some have the old ones and some the new.
type rollout struct {
	*etcdSite
	cluster etcdtest.Cluster
	client  etcdtest.TLS
}

func (s *etcdSite) startRollout(version string) *rollout {
	s.t.Helper()
	configs := s.members(version)
	for i := range configs {
		config := &configs[i]
		config.Server = s.copyOf("member-" + config.Name)
		config.Peer, config.Client = config.Server, s.copyOf("admin-"+config.Name)
	}
	return &rollout{s, etcdtest.Start(s.t, configs...), s.copyOf("node-master1")}
}

// roll restarts one member at a time on the directory's files. Writes go on only while the two others
// have a quorum, and the restarted one is healthy only once it has rejoined them.
func (r *rollout) roll(load *etcdtest.Load) {
	r.t.Helper()
	for _, member := range r.cluster {
		member.Stop()
		r.distribute(member.Server)
		r.distribute(member.Client)
		load.Await(2)
		member.Restart()
		servesStoredKey(r.t, r.cluster, r.client)
	}
	r.distribute(r.client)
	servesStoredKey(r.t, r.cluster, r.client)
}

// rotatesUnderLoad goes through the three steps. The flags name the new CA.
func (s *etcdSite) rotatesUnderLoad(version string, flags ...string) {
	t := s.t
	t.Helper()
	old, outdated := s.certificate("ca"), s.copyOf("node-master2")
	r := s.startRollout(version)
	storesAndServes(t, r.cluster, r.client)
	load := r.cluster.Load(r.client)
	for _, step := range []string{"start", "switch", "finish"} {
		s.run(append([]string{"ca", "rotate", step}, flags...)...)
		r.roll(load)
		if step != "finish" {
			outdated.CA = r.client.CA
			servesStoredKey(t, r.cluster, outdated)
		}
	}
	load.Verify()
	for _, member := range r.cluster {
		turnsAway(t, member, outdated, "unknown authority")
	}
	s.hasLeftBehind(old)
}

// hasLeftBehind fails the test unless one CA is trusted, which is not the old one and signed every leaf.
func (s *etcdSite) hasLeftBehind(old *x509.Certificate) {
	s.t.Helper()
	trusted := s.certificates("ca")
	if len(trusted) != 1 || pki.SameKey(trusted[0].PublicKey, old.PublicKey) {
		s.t.Fatalf("ca.pem holds %d certificates, and should hold one new one", len(trusted))
	}
	for _, name := range s.leaves() {
		if !pki.IssuedBy(s.certificate(name), trusted[0]) {
			s.t.Errorf("%s is not under the new CA", name)
		}
	}
	s.leavesAlone(0, "check", "-i", "hosts.ini")
}

func TestRotationUnderLoadKeepsQuorumAndEveryWrite(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		site.issue()
		site.rotatesUnderLoad(version)
		site.leavesAlone(0, "issue", "-i", "hosts.ini")
	})
}

func TestRotationFromAFileCAToVault(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	site.issue()
	_, ca, flags := site.useVault()
	site.rotatesUnderLoad("3.6", flags...)
	if testkit.ReadFile(t, site.dir, "ca.pem") != ca {
		t.Error("ca.pem is not Vault's CA")
	}
	if _, err := os.Stat(filepath.Join(site.dir, "ca-key.pem")); err == nil {
		t.Error("ca-key.pem is still there")
	}
	site.leavesAlone(0, append([]string{"issue", "-i", "hosts.ini"}, flags...)...)
}

func TestRotationFromAnExpiredCA(t *testing.T) {
	onEachEtcd(t, func(site *etcdSite, version string) {
		t := site.t
		site.issue()
		cluster, admin := site.usedAndStopped(version), site.files("admin-etcd1")
		site.expire(append(site.leaves(), "ca")...)
		old := site.certificate("ca")
		testkit.Contains(t, site.leavesAlone(1, "renew"), "expired", "ca rotate")

		for _, step := range []string{"start", "switch", "finish"} {
			site.run("ca", "rotate", step)
		}
		site.hasLeftBehind(old)
		cluster.Start()
		cluster.WaitHealthy()
		servesStoredKey(t, cluster, admin)
	})
}

func TestRotationStepsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	site := newEtcdSite(t, threeMembersINI)
	site.issue()
	old := site.certificate("ca")
	testkit.Contains(t, site.leavesAlone(1, "ca", "rotate", "switch"), "ca rotate start")
	site.run("ca", "rotate", "start")
	site.leavesAlone(0, "ca", "rotate", "start")
	testkit.Contains(t, site.leavesAlone(1, "ca", "rotate", "finish"), "ca rotate switch")
	testkit.Contains(t, site.leavesAlone(0, "ca", "rotate", "status"), "ca rotate switch")

	// Until the switch, some members do not trust the new CA.
	testkit.WriteFile(t, site.home, "hosts.ini", threeMembersINI+"master3 ip=127.0.0.23\n")
	site.issue()
	if !pki.IssuedBy(site.certificate("node-master3"), old) {
		t.Error("a host that came before the switch is under the new CA")
	}
	site.run("ca", "rotate", "switch")
	site.leavesAlone(0, "ca", "rotate", "switch")
	testkit.WriteFile(t, site.home, "hosts.ini", threeMembersINI+"master3 ip=127.0.0.23\nmaster4 ip=127.0.0.24\n")
	site.issue()
	site.run("ca", "rotate", "finish")
	site.hasLeftBehind(old)
}
