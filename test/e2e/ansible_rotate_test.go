package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
	"github.com/sanmint/sanmint/internal/testkit/vaulttest"
)

// The test stands in for systemd: it restarts a member when this file appears on its host.
const (
	restartFlag   = "/var/tmp/restart"
	restartByFlag = "touch " + restartFlag + "; while [ -e " + restartFlag + " ]; do sleep 0.1; done"
)

// supervise runs a playbook, and returns the members that it restarted, in order.
func (f *fleet) supervise(cluster etcdtest.Cluster, args ...string) (restarted []string, result testkit.Result) {
	done := make(chan testkit.Result, 1)
	go func() { done <- f.playbook(args...).Try(f) }()
	for {
		select {
		case result = <-done:
			return restarted, result
		case <-time.After(50 * time.Millisecond):
		}
		for i, member := range cluster {
			if _, err := os.Stat(f.hosts[i].Path(restartFlag)); err != nil {
				continue
			}
			for _, other := range cluster {
				if other != member && !other.Running() {
					f.Errorf("%s is restarted while %s is down", member.Name, other.Name)
				}
			}
			member.Stop()
			member.Start()
			restarted = append(restarted, member.Name)
			testkit.Must(f, os.Remove(f.hosts[i].Path(restartFlag)))
		}
	}
}

func TestAnsibleRotatesTheCAUnderLoad(t *testing.T) {
	t.Parallel()
	const playbook = "sanmint.pki.rotate_ca"
	f := newFleet(newController(t, "2.14"), "[etcd]\netcd[1:3]\n[etcd_clients]\netcd1\n", "etcd1", "etcd2", "etcd3")
	f.play(etcdPlaybook)
	old := certificatesAt(t, f.caDir(), "ca.pem")[0]
	cluster := f.startEtcd(f.hosts...)
	for i, member := range cluster {
		f.write("host_vars/"+f.hosts[i].Name+".yml", "sanmint_health_url: "+member.ClientURL+"/health\n")
	}
	f.write("group_vars/all.yml", "sanmint_restart_command: '"+restartByFlag+"'\nsanmint_ca_fingerprint: '"+pki.Fingerprint(old)+"'\n")
	f.writesNothing(func() { f.playFails([]string{"sanmint_client_restart_command"}, playbook) })

	load := cluster.Load(hostPair(f.hosts[0], "node"))
	// The clients' second restart fails, which is after the signer has dropped the old CA.
	f.write("group_vars/etcd_clients.yml", "sanmint_client_restart_command: echo >>/var/tmp/client; [ $(wc -l </var/tmp/client) != 2 ]\n")
	everyone := []string{"etcd1", "etcd2", "etcd3"}
	if restarted, result := f.supervise(cluster, playbook); result.Code == 0 || !slices.Equal(restarted, everyone) {
		t.Fatalf("the first attempt restarted %q:\n%s", restarted, result.Output())
	}
	fresh := certificatesAt(t, f.caDir(), "ca.pem")
	restarted, result := f.supervise(cluster, playbook)
	if result.Code != 0 || !slices.Equal(restarted, everyone) {
		t.Fatalf("the second attempt restarted %q:\n%s", restarted, result.Output())
	}
	load.Await(3)
	load.Verify()

	testkit.Contains(t, result.Output(), "The CA is now "+pki.Fingerprint(fresh[0]))
	for i, host := range f.hosts {
		trusted := certificatesAt(t, host.Path(hostSSLDir, "ca.pem"))
		if len(trusted) != 1 || trusted[0].Equal(old) || !pki.IssuedBy(presentedBy(t, cluster[i]), fresh[0]) {
			t.Errorf("%s is not under the new CA alone", host.Name)
		}
	}
}

func TestAnsibleRotatesToVaultOnANamedHost(t *testing.T) {
	t.Parallel()
	f := newFleet(newController(t, "2.20"), "[etcd]\netcd1\n", "etcd1")
	f.ship(testkit.Build(t, "./cmd/sanmint-signer-vault"))
	vault := vaulttest.Start(t)
	ca, token := vault.MountCA(t, "etcd", "87000h"), vault.Token(t, "etcd/sign-verbatim")
	settings := "sanmint_ca_host: etcd1\nsanmint_signer_environment: {VAULT_ADDR: '" + vault.Address + "', VAULT_TOKEN: '" + token + "'}\n"
	f.write("group_vars/all.yml", settings)
	f.play(etcdPlaybook)
	cluster := f.startEtcd(f.hosts...)

	f.write("group_vars/etcd.yml", "sanmint_health_url: "+cluster[0].ClientURL+"/health\nsanmint_restart_command: '"+restartByFlag+"'\n")
	f.write("group_vars/all.yml", settings+"sanmint_new_signer: vault\nsanmint_new_signer_option: {mount: etcd}\n")
	if _, result := f.supervise(cluster, "sanmint.pki.rotate_ca", "-vvvv"); result.Code != 0 || strings.Contains(result.Output(), token) {
		t.Fatalf("the rotation failed, or showed the token:\n%s", result.Output())
	}
	if trusted := testkit.ReadFile(t, f.hosts[0].Path(hostSSLDir, "ca.pem")); strings.TrimSpace(trusted) != strings.TrimSpace(ca) {
		t.Errorf("the member trusts:\n%s", trusted)
	}
	storesAndServes(t, cluster, hostPair(f.hosts[0], "admin"))

	f.write("group_vars/all.yml", settings+"sanmint_signer: vault\nsanmint_signer_option: {mount: etcd}\n")
	f.playChangesNothing(etcdPlaybook)
}
