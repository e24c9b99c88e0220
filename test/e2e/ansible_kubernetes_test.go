package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

func TestAnsibleKubernetesRolePlacesEachHostsTree(t *testing.T) {
	const playbook, tree = "sanmint.pki.kubernetes", "/etc/k8s"
	onEachAnsible(t, func(t *testing.T, c *controller) {
		f := newFleet(c, "[kube_control_plane]\ncp1\ncp2\n[kube_node]\nworker\n", "cp1", "cp2", "worker")
		cp1, cp2, worker := f.hosts[0], f.hosts[1], f.hosts[2]
		// As in kubespray's sample, no inventory file declares this group.
		f.write("group_vars/k8s_cluster.yml", "kube_config_dir: "+tree+"\n")
		f.writesNothing(func() { testkit.Contains(t, f.play(playbook, "--check"), "changed: [worker]") })
		showsNoKey(t, f.play(playbook, "-vvvv", "--diff"))
		f.writesNothing(func() { f.playChangesNothing(playbook) })

		if testkit.ReadFile(t, cp1.Path(tree, "pki/sa.key")) != testkit.ReadFile(t, cp2.Path(tree, "pki/sa.key")) {
			t.Error("the API servers have different service-account keys")
		}
		pki := filepath.Join(f.dir, ".pki", "kubernetes")
		for _, host := range f.hosts {
			for name := range testkit.Snapshot(t, filepath.Join(pki, "hosts", host.Name)) {
				if testkit.ReadFile(t, host.Path(tree, name)) != testkit.ReadFile(t, pki, "hosts", host.Name, name) {
					t.Errorf("%s has another %s", host.Name, name)
				}
			}
		}
		f.hasAccess(cp1, tree+"/admin.conf", "root:root 0600")
		f.hasAccess(cp1, tree+"/pki/apiserver.key", "root:root 0600")
		f.hasAccess(worker, tree+"/pki/ca.crt", "root:root 0644")
		for name := range testkit.Snapshot(t, worker.Path(tree)) {
			if strings.Contains(name, "sa.key") || strings.Contains(name, "ca.key") || strings.Contains(name, "admin") {
				t.Errorf("the worker has %s", name)
			}
		}

		testkit.Must(t, os.RemoveAll(pki))
		f.writesNothing(func() { f.playFails([]string{"a second one would split the cluster"}, playbook, "--limit", "worker") })
	})
}
