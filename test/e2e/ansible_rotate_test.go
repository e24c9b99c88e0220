package e2e

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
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
	// The first attempt ends halfway, with both CAs handed out.
	f.playFails([]string{"Restart etcd's clients"}, playbook, "-e", "sanmint_client_restart_command=/bin/false")
	restarted, result := f.supervise(cluster, playbook, "-e", `{"sanmint_client_restart_command": "echo restarted >>/var/tmp/client"}`)
	if want := []string{"etcd1", "etcd2", "etcd3", "etcd1", "etcd2", "etcd3"}; result.Code != 0 || !slices.Equal(restarted, want) {
		t.Fatalf("restarted %q:\n%s", restarted, result.Output())
	}
	load.Await(3)
	load.Verify()

	fresh := certificatesAt(t, f.caDir(), "ca.pem")
	testkit.Contains(t, result.Output(), "The CA is now "+pki.Fingerprint(fresh[0]))
	testkit.Contains(t, testkit.ReadFile(t, f.hosts[0].Path("var/tmp/client")), "restarted\nrestarted\n")
	for i, host := range f.hosts {
		trusted := certificatesAt(t, host.Path(hostSSLDir, "ca.pem"))
		if len(trusted) != 1 || trusted[0].Equal(old) || !pki.IssuedBy(presentedBy(t, cluster[i]), fresh[0]) {
			t.Errorf("%s is not under the new CA alone", host.Name)
		}
	}
}
