package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
)

var ansibleScale = flag.Float64("ansible-scale", 1, "multiplies the number of hosts in the Ansible benchmarks")

const certsPlay = `
- hosts: localhost
  gather_facts: false
  tasks:
    - sanmint.pki.certs: {dir: ours, profile: hosts}
`

// The same P-256 keys and certificates, each with its host's name and address.
const communityCryptoPlay = `
- hosts: localhost
  gather_facts: false
  tasks:
    - file: {path: theirs, state: directory}
    - community.crypto.openssl_privatekey: {path: theirs/ca-key.pem, type: ECC, curve: secp256r1}
    - community.crypto.openssl_csr:
        {path: theirs/ca.csr, privatekey_path: theirs/ca-key.pem, common_name: ca, basic_constraints: ["CA:TRUE"], key_usage: [keyCertSign]}
    - community.crypto.x509_certificate: {path: theirs/ca.pem, csr_path: theirs/ca.csr, privatekey_path: theirs/ca-key.pem, provider: selfsigned}
    - community.crypto.openssl_privatekey: {path: "theirs/{{ item }}-key.pem", type: ECC, curve: secp256r1}
      loop: "{{ groups.all }}"
    - community.crypto.openssl_csr:
        path: "theirs/{{ item }}.csr"
        privatekey_path: "theirs/{{ item }}-key.pem"
        common_name: "{{ item }}"
        extended_key_usage: [serverAuth, clientAuth]
        subject_alt_name: ["DNS:{{ item }}", "IP:{{ hostvars[item].ip }}"]
      loop: "{{ groups.all }}"
    - community.crypto.x509_certificate:
        {path: "theirs/{{ item }}.pem", csr_path: "theirs/{{ item }}.csr", provider: ownca, ownca_path: theirs/ca.pem, ownca_privatekey_path: theirs/ca-key.pem}
      loop: "{{ groups.all }}"
`

func benchmarkController(b *testing.B, version string, hosts int) *controller {
	b.Helper()
	c := newController(b, version)
	c.env = append(c.env, "ANSIBLE_PIPELINING=1")
	var inventory strings.Builder
	for i := range int(float64(hosts) * *ansibleScale) {
		fmt.Fprintf(&inventory, "node%d ip=10.0.%d.%d\n", i, i/250, i%250+1)
	}
	c.write("hosts.ini", "[nodes]\n"+inventory.String())
	c.write("ours.yml", certsPlay)
	c.play(c.write("empty.yml", "- {hosts: localhost, gather_facts: false, tasks: [meta: noop]}\n")) // compiles the Python
	return c
}

func (c *controller) seconds(playbook string) float64 {
	start := time.Now()
	c.playbook(playbook).Run(c)
	return time.Since(start).Seconds()
}

// certifiedEveryHost keeps a play that did less than its job from counting.
func (c *controller) certifiedEveryHost(dir string) {
	ca := certificatesAt(c, c.dir, dir, "ca.pem")[0]
	for i := range strings.Count(testkit.ReadFile(c, c.dir, "hosts.ini"), " ip=") {
		if host := fmt.Sprint("node", i); !pki.IssuedBy(certificatesAt(c, c.dir, dir, host+".pem")[0], ca) {
			c.Fatalf("%s: the CA did not issue %s", dir, host)
		}
	}
}

func (c *controller) startOver() {
	for _, dir := range []string{"ours", "theirs"} {
		testkit.Must(c, os.RemoveAll(filepath.Join(c.dir, dir)))
	}
}

func BenchmarkAnsible100CertificatesAgainstCommunityCrypto(b *testing.B) {
	c := benchmarkController(b, "2.20", 100)
	c.write("theirs.yml", communityCryptoPlay)
	for b.Loop() {
		c.startOver()
		for _, run := range []string{"first", "rerun"} {
			ours, theirs := c.seconds("ours.yml"), c.seconds("theirs.yml")
			b.ReportMetric(ours, run+"-s")
			b.ReportMetric(theirs/ours, run+"-times-faster")
		}
		c.certifiedEveryHost("ours")
		c.certifiedEveryHost("theirs")
	}
}

func BenchmarkAnsible1000HostsAgainstAnEmptyPlaybook(b *testing.B) {
	for _, version := range testkit.AnsibleVersions {
		b.Run(version, func(b *testing.B) {
			c := benchmarkController(b, version, 1000)
			for b.Loop() {
				c.startOver()
				empty := c.seconds("empty.yml")
				for _, run := range []string{"first", "rerun"} {
					ours := c.seconds("ours.yml")
					b.ReportMetric(ours, run+"-s")
					b.ReportMetric(ours/empty, run+"-times-empty")
				}
				c.certifiedEveryHost("ours")
			}
		})
	}
}
