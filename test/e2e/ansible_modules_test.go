package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

const modulesInventory = `[etcd]
etcd1 ip=192.0.2.1 access_ip=192.0.2.11
etcd2 octet=2 access_ip="ec2-203-0-113-{{ octet }}.eu-west-1.compute.amazonaws.com"
[kube_node]
worker
[broken]
typo access_ip=10.0.0.256
dangling access_ip="{{ nowhere }}"
locked
`

func (c *controller) vaulted(name, value string) string {
	return c.command("ansible-vault", "encrypt_string", "--vault-password-file", "password", "--name", name, value).Run(c).Stdout + "\n"
}

func TestAnsibleModulesFollowAnsiblesConventions(t *testing.T) {
	onEachAnsible(t, func(t *testing.T, c *controller) {
		c.write("hosts.ini", modulesInventory)
		c.write("password", "open sesame\n")
		c.write("host_vars/etcd1.yml", c.vaulted("etcd_address", "192.0.2.77"))
		c.write("host_vars/locked.yml", c.vaulted("access_ip", "vaulted/secret"))
		c.write("group_vars/etcd.yml", "service: {address: '{{ inventory_hostname }}.own.example.com', password: '{{ never_rendered.x }}'}\n")
		// As in kubespray's sample, no inventory file declares this group.
		c.write("group_vars/k8s_cluster.yml", "kube_network_plugin: flannel\n")
		c.env = append(c.env, "WORK="+c.dir)
		c.write("facts.yml", "- {hosts: etcd2, gather_facts: false, tasks: [set_fact: {cacheable: true, ansible_default_ipv4: {address: 192.0.2.22}}]}\n")

		output := c.play("-vvvv", "--vault-password-file", "password", "facts.yml", filepath.Join(testkit.Root(), "test/e2e/testdata/ansible/modules.yml"))
		testkit.Contains(t, output, "\n-IP:192.0.2.11\n+IP:192.0.2.111\n")
		showsNoKey(t, output)
		for _, secret := range []string{"vaulted/secret", "token-in-the-environment"} {
			if strings.Contains(output, secret) {
				t.Errorf("the log holds %q", secret)
			}
		}

		names := func(file string) string { return sans.Join(pki.Names(certificatesAt(t, c.dir, file)[0])) }
		testkit.Contains(t, names("all/member-etcd1.pem"), "IP:192.0.2.77", "DNS:etcd1.play.example.com", "DNS:a.example.com", "IP:192.0.2.99")
		testkit.Contains(t, names("all/member-etcd2.pem"), "IP:192.0.2.22", "DNS:ec2-203-0-113-2.eu-west-1.compute.amazonaws.com")
		testkit.Contains(t, names("own/etcd2.pem"), "DNS:etcd2.own.example.com")
		testkit.Contains(t, testkit.ReadFile(t, c.dir, "openssl.conf"), "etcd2.play.example.com")
		for file, days := range map[string]int{"all/node-worker.pem": 30, "split/admin-etcd2.pem": 7} {
			if cert := certificatesAt(t, c.dir, file)[0]; pki.Days(cert.NotBefore, cert.NotAfter) != days {
				t.Errorf("%s ends on %s, not in %d days", file, cert.NotAfter, days)
			}
		}
		if info, err := os.Stat(filepath.Join(c.dir, "all/member-etcd1-key.pem")); err != nil || info.Mode() != 0o640 {
			t.Errorf("mode: 0640 gave %v, %v", info, err)
		}
	})
}

func TestAnsibleDocShowsEveryModule(t *testing.T) {
	onEachAnsible(t, func(t *testing.T, c *controller) {
		pages, _ := filepath.Glob(filepath.Join(testkit.Root(), "plugins/modules/*.yml"))
		args := []string{"--json"}
		for _, page := range pages {
			args = append(args, "sanmint.pki."+strings.TrimSuffix(filepath.Base(page), ".yml"))
		}
		var shown map[string]struct {
			Doc      struct{ Options map[string]any }
			Examples string
			Return   map[string]any
		}
		testkit.Must(t, json.Unmarshal([]byte(c.command("ansible-doc", args...).Run(t).Stdout), &shown))
		for _, name := range args[1:] {
			if page := shown[name]; len(page.Doc.Options) == 0 || len(page.Return) == 0 || !strings.Contains(page.Examples, name) {
				t.Errorf("%s has the page %+v", name, page)
			}
		}
	})
}

func TestAnsibleModulesBecomeOtherUsers(t *testing.T) {
	onEachAnsible(t, func(t *testing.T, c *controller) {
		f := newFleet(c, "[etcd]\nplain\nstrict\n", "plain", "strict")
		f.env = append(f.env, "ANSIBLE_PIPELINING=0")
		f.hosts[1].Sudoers("Defaults requiretty")
		f.write("become.yml", `
- hosts: etcd
  gather_facts: false
  tasks:
    - sanmint.pki.csr: {dir: ~/own, limit: "{{ inventory_hostname }}"}
    - sanmint.pki.csr: {dir: /etc/it's here, limit: "{{ inventory_hostname }}", owner: deploy, group: 65534}
      become: true
    - sanmint.pki.certs: {dir: /var/tmp/homeless}
      become: true
      become_user: nobody
      run_once: true
      delegate_to: plain
`)
		f.play("become.yml")
		for _, host := range f.hosts {
			f.hasAccess(host, "/home/deploy/own/member-"+host.Name+"-key.pem", "deploy:deploy 0600")
			f.hasAccess(host, "/etc/it's here/member-"+host.Name+"-key.pem", "deploy:nogroup 0600")
			if left, _ := filepath.Glob(host.Path("home/deploy/.ansible/tmp/*")); len(left) > 0 {
				t.Errorf("left behind: %q", left)
			}
		}
		f.hasAccess(f.hosts[0], "/var/tmp/homeless/member-strict-key.pem", "nobody:nogroup 0600")
	})
}
