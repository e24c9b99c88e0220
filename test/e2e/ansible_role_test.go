package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/signertest"
)

// The worker needs no certificate, and nothing listens on its port.
const roleGroups = `[etcd]
etcd[1:3]
[kube_node]
worker ansible_host=127.0.0.1 ansible_port=1
`

func TestAnsibleRoleGivesAWorkingCluster(t *testing.T) {
	onEachAnsible(t, func(t *testing.T, c *controller) {
		f := newFleet(c, roleGroups, "etcd1", "etcd2", "etcd3")
		f.writesNothing(func() { testkit.Contains(t, f.play(etcdPlaybook, "--check"), "changed: [etcd3]") })
		uploaded := testkit.Snapshot(t, f.hosts[0].Path("home/root/.ansible/sanmint"))

		showsNoKey(t, f.play(etcdPlaybook, "-vvvv"))
		f.holdsOnlyItsOwnKeys()
		cluster := f.startEtcd(f.hosts...)
		admin := hostPair(f.hosts[0], "admin")
		storesAndServes(t, cluster, admin)
		testkit.Run(t, "", f.hosts[1].Path("usr/local/bin/sanmint"), "check", "-d", f.hosts[1].Path(hostSSLDir))
		testkit.Contains(t, testkit.ReadFile(t, f.hosts[1].Path(hostSSLDir, "CA-LOCATION.txt")), "controller, in "+f.caDir())
		testkit.Contains(t, testkit.ReadFile(t, f.caDir(), ".gitignore"), "\n*\n")

		f.writesNothing(func() { f.playChangesNothing(etcdPlaybook) })

		// The signer dies after the hosts have made their new keys.
		member := hostPair(f.hosts[1], "member")
		old := certificatesAt(t, member.Cert)[0]
		f.ship(testkit.Build(t, signertest.Faulty))
		f.playFails([]string{"signer faulty"}, etcdPlaybook, "--tags", "sanmint_rekey", "-e", "sanmint_signer=faulty", "-e",
			`{"sanmint_signer_option": {"fault": "crash", "cert": "`+f.caDir()+`/ca.pem", "key": "`+f.caDir()+`/ca-key.pem"}}`)
		waiting := testkit.ReadFile(t, f.hosts[1].Path(hostSSLDir, "pending", "member-etcd2-key.pem"))
		servesStoredKey(t, cluster, admin)

		f.play(etcdPlaybook)
		if served := presentedBy(t, cluster[1]); pki.SameKey(served.PublicKey, old.PublicKey) || testkit.ReadFile(t, member.Key) != waiting {
			t.Error("the next run did not put the waiting key in service")
		}
		servesStoredKey(t, cluster, admin)
		for path, state := range testkit.Snapshot(t, f.hosts[0].Path("home/root/.ansible/sanmint")) {
			if uploaded[path] != state {
				t.Errorf("%s was uploaded after the first run", path)
			}
		}
	})
}

func (f *fleet) holdsOnlyItsOwnKeys() {
	keysIn := func(dir string) string {
		var keys []string
		for path := range testkit.Snapshot(f, dir) {
			if pki.HasPrivateKey([]byte(testkit.ReadFile(f, dir, path))) {
				keys = append(keys, path)
			}
		}
		slices.Sort(keys)
		return strings.Join(keys, " ")
	}
	if keys := keysIn(f.dir); keys != ".pki/etcd/ca-key.pem" {
		f.Errorf("the controller has the keys %s", keys)
	}
	for _, host := range f.hosts {
		if keys := keysIn(host.Path(hostSSLDir)); keys != "admin-"+host.Name+"-key.pem member-"+host.Name+"-key.pem" {
			f.Errorf("%s has the keys %s", host.Name, keys)
		}
		f.hasAccess(host, hostSSLDir, "etcd:root 0700")
		f.hasAccess(host, hostSSLDir+"/member-"+host.Name+"-key.pem", "etcd:root 0640")
	}
}

func TestAnsibleRoleNeverMakesASecondCA(t *testing.T) {
	t.Parallel()
	const two = "[etcd]\netcd1\netcd2\n"
	f := newFleet(newController(t, "2.14"), two, "etcd1", "etcd2", "app")
	etcd1, etcd2, app := f.hosts[0], f.hosts[1], f.hosts[2]

	etcd2.Stop()
	f.playFails([]string{"there is no CA in", "etcd2 could not be checked"}, etcdPlaybook, "--limit", "etcd1")
	etcd2.Start()
	f.play(etcdPlaybook, "--limit", "etcd1")
	if _, err := os.Stat(etcd2.Path(hostSSLDir)); err == nil {
		t.Fatal("a host outside the limit was written to")
	}

	// A second operator, who lacks the CA, adds a blank host. Only a member outside the limit can tell.
	away := filepath.Join(t.TempDir(), "away")
	testkit.Must(t, os.Rename(f.caDir(), away))
	f.playFails([]string{"etcd1 holds", "a second CA would split the cluster"}, etcdPlaybook, "--limit", "etcd2")
	testkit.Must(t, os.Rename(away, f.caDir()))

	// With the CA back, an unreachable member holds no other host up.
	etcd1.Stop()
	f.setGroups(two + "[etcd_clients]\napp\n")
	f.playFails([]string{"UNREACHABLE"}, etcdPlaybook)
	storesAndServes(t, f.startEtcd(etcd2), hostPair(app, "node"))
	f.hasAccess(app, hostSSLDir, "root:root 0700")
}

func TestAnsibleRoleHandsOutRevocations(t *testing.T) {
	t.Parallel()
	f := newFleet(newController(t, "2.20"), "[etcd]\netcd1\n[etcd_clients]\napp\n", "etcd1", "app")
	etcd1, app := f.hosts[0], f.hosts[1]
	f.play(etcdPlaybook)
	stolen := hostPair(app, "node")
	stolen.Cert, stolen.Key = f.write("stolen.pem", testkit.ReadFile(t, stolen.Cert)), f.write("stolen-key.pem", testkit.ReadFile(t, stolen.Key))

	output := f.play(filepath.Join(testkit.Root(), "examples/playbooks/revoke.yml"), "-e", "lost=app")
	// With a path that the member lacks, etcd would refuse every client.
	if flag := "--client-crl-file="; strings.Count(output, flag) != 1 || !strings.Contains(output, flag+hostSSLDir+"/ca.crl") {
		t.Errorf("the play does not name the member's own list alone:\n%s", output)
	}
	cluster := f.startEtcd(etcd1)
	cluster[0].SetFlags("--client-crl-file=" + etcd1.Path(hostSSLDir, "ca.crl"))
	cluster[0].Restart()
	storesAndServes(t, cluster, hostPair(app, "node"))
	turnsAway(t, cluster[0], stolen, "revoked")
}
