package profile_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/testkit"
)

const (
	loopback     = " DNS:localhost IP:127.0.0.1 IP:::1 "
	serviceNames = " DNS:etcd DNS:etcd.kube-system DNS:etcd.kube-system.svc "
	defaultNames = serviceNames + "DNS:etcd.kube-system.svc.cluster.local "
	ec2Name      = "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"
)

func TestEtcdFiles(t *testing.T) {
	blueprint := build(t, "etcd", "[etcd]\ne1.example.com ip=10.0.0.1\n[kube_control_plane]\nm1\n[etcd_clients]\nm1\nc1\n[kube_node]\nw1\n")
	var got []string
	for _, leaf := range blueprint.Leaves {
		got = append(got, fmt.Sprint(leaf.Cert, " ", leaf.Key, " ", leaf.CommonName, " ", leaf.Usages, " ", len(leaf.Names) > 0))
	}
	equal(t, strings.Join(got, "\n"), `member-e1.example.com.pem member-e1.example.com-key.pem etcd-member-e1 [serverAuth clientAuth] true
admin-e1.example.com.pem admin-e1.example.com-key.pem etcd-admin-e1 [clientAuth] false
node-m1.pem node-m1-key.pem etcd-node-m1 [clientAuth] false
node-c1.pem node-c1-key.pem etcd-node-c1 [clientAuth] false`)
	ca := blueprint.Authorities[0]
	equal(t, ca.Cert+" "+ca.Key+" "+ca.CommonName, "ca.pem ca-key.pem etcd-ca")
	sameWords(t, blueprint.Members, "e1.example.com")
}

func TestMemberNames(t *testing.T) {
	const facts = `ansible_default_ipv4="{'address': '10.0.0.7'}" ansible_default_ipv6="{'address': 'fd00::7'}"`
	for variables, want := range map[string]string{
		"":                                         defaultNames,
		"ip=10.0.0.1":                              defaultNames + "IP:10.0.0.1",
		"ip6=FD00:0::1":                            defaultNames + "IP:fd00::1",
		"access_ip=" + ec2Name:                     defaultNames + "DNS:" + ec2Name,
		"access_ip6=fd00::2":                       defaultNames + "IP:fd00::2",
		"etcd_address=10.0.0.3":                    defaultNames + "IP:10.0.0.3",
		"etcd_access_address=E1.example.com":       defaultNames + "DNS:e1.example.com",
		"etcd_events_access_address=10.0.0.4":      defaultNames + "IP:10.0.0.4",
		"ansible_host=10.0.0.5":                    defaultNames + "IP:10.0.0.5",
		"ansible_ssh_host=10.0.0.6":                defaultNames + "IP:10.0.0.6",
		"ansible_host=a ansible_ssh_host=b":        defaultNames + "DNS:a",
		"ip=10.0.0.1 ansible_host=10.0.0.5":        defaultNames + "IP:10.0.0.1",
		"ip=10.0.0.1 ansible_host='not a name'":    defaultNames + "IP:10.0.0.1",
		"ip='' ansible_host=10.0.0.5":              defaultNames + "IP:10.0.0.5",
		facts:                                      defaultNames + "IP:10.0.0.7 IP:fd00::7",
		"ip=10.0.0.1 " + facts:                     defaultNames + "IP:10.0.0.1",
		"dns_domain=a.test cluster_name=b.test":    serviceNames + "DNS:etcd.kube-system.svc.a.test",
		"cluster_name=b.test":                      serviceNames + "DNS:etcd.kube-system.svc.b.test",
		`etcd_cert_alt_names="['lb', '10.0.0.8']"`: "DNS:lb IP:10.0.0.8",
		`etcd_cert_alt_names="[]"`:                 "",
		`etcd_cert_alt_ips="['10.0.0.9', 'vip']"`:  defaultNames + "IP:10.0.0.9 DNS:vip",
		"sanmint_sans=a.test,10.0.0.10":            defaultNames + "DNS:a.test IP:10.0.0.10",
	} {
		t.Run(variables, func(t *testing.T) {
			blueprint := build(t, "etcd", "[etcd]\ne1 "+variables+"\ne2 ip=10.9.9.9\n")
			sameWords(t, sansOf(leaf(t, blueprint, "member-e1")), loopback+"DNS:e1 "+want)
		})
	}
}

func TestOptionsAddNamesToMembersOnly(t *testing.T) {
	blueprint := build(t, "etcd", "[etcd]\ne1 sanmint_sans=a.test\n", flags{option.SAN: "b.test,10.0.0.2", option.DiscoverySRV: "example.com"})
	sameWords(t, sansOf(leaf(t, blueprint, "member-e1")), loopback+defaultNames+"DNS:e1 DNS:a.test DNS:b.test IP:10.0.0.2 DNS:example.com")
	sameWords(t, sansOf(leaf(t, blueprint, "admin-e1")), "")
}

func TestAdvertisedAddress(t *testing.T) {
	blueprint := build(t, "etcd", "[etcd]\na ip=10.0.0.1 access_ip=10.0.1.1\nb ip=10.0.0.2 ansible_host=10.0.1.2\n")
	equal(t, leaf(t, blueprint, "member-a").Advertised, "10.0.1.1")
	equal(t, leaf(t, blueprint, "member-b").Advertised, "10.0.0.2")
}

func TestWorkersGetACertificateOnlyWhereKubesprayNeedsIt(t *testing.T) {
	for variables, want := range map[string]string{
		"":                            "",
		"kube_network_plugin=calico":  "",
		"kube_network_plugin=flannel": "node-w",
		"kube_network_plugin=canal":   "node-w",
		"kube_network_plugin=cilium":  "node-w",
		"calico_datastore=etcd":       "node-w",
		"calico_datastore=kdd":        "",
		"kube_network_plugin=kube-ovn calico_datastore=etcd": "",
		"cilium_deploy_additionally=yes":                     "node-w",
		"cilium_deploy_additionally=False":                   "",
	} {
		for _, group := range []string{"kube_node", "kube-node", "calico_rr", "calico-rr", "k8s_cluster", "k8s-cluster"} {
			t.Run(group+" "+variables, func(t *testing.T) {
				sameWords(t, leafNames(build(t, "etcd", fmt.Sprintf("[etcd]\ne\n[%s]\nw %s\n", group, variables))), "member-e admin-e "+want)
			})
		}
	}
}

func TestGroups(t *testing.T) {
	const hosts = "[etcd]\ne\n[kube-master]\nm\n[store]\ns\n[apps]\na\n[empty]\n"
	sameWords(t, leafNames(build(t, "etcd", hosts)), "member-e admin-e node-m")
	sameWords(t, leafNames(build(t, "etcd", hosts, flags{option.EtcdGroup: "store", option.ClientGroup: "apps,etcd"})), "member-s admin-s node-a node-e")
	sameWords(t, leafNames(build(t, "etcd", hosts, flags{option.Limit: "m"})), "node-m")
	sameWords(t, leafNames(build(t, "etcd", "[etcd_clients]\nc\n", flags{option.Partial: "true"})), "node-c")

	testkit.Contains(t, refusal(t, "etcd", hosts, flags{option.EtcdGroup: "empty"}), `--etcd-group: the inventory has no hosts in a group "empty"`)
	testkit.Contains(t, refusal(t, "etcd", hosts, flags{option.ClientGroup: "typo"}), `--client-group`, `"typo"`, "apps, empty, etcd")
	testkit.Contains(t, refusal(t, "etcd", "[etcd]\n[web]\nw\n"), `the group "etcd" has no hosts`, "--partial")
	testkit.Contains(t, refusal(t, "etcd", "[web]\nw\n"), `no group "etcd"; its groups are web`, "--etcd-group", "--profile hosts")
}

func TestShortNames(t *testing.T) {
	const hosts = "[etcd]\na.one.test\na.two.test\nb.one.test\nb\n10.0.0.1\n10.0.0.2\n"
	blueprint := build(t, "etcd", hosts)
	for host, short := range map[string]string{
		"a.one.test": "a", "a.two.test": "a.two.test", "b.one.test": "b.one.test", "b": "b", "10.0.0.1": "10.0.0.1", "10.0.0.2": "10.0.0.2",
	} {
		equal(t, leaf(t, blueprint, "member-"+host).CommonName, "etcd-member-"+short)
		equal(t, leaf(t, build(t, "etcd", hosts, flags{option.Limit: host}), "member-"+host).CommonName, "etcd-member-"+short)
	}
}

func TestLongCommonNamesAreCut(t *testing.T) {
	fits := strings.Repeat("a", 52)
	blueprint := build(t, "etcd", fmt.Sprintf("[etcd]\n%[1]s\n%[1]sx\n", fits))
	equal(t, leaf(t, blueprint, "member-"+fits).CommonName, "etcd-member-"+fits)
	cut := leaf(t, blueprint, "member-"+fits+"x").CommonName
	equal(t, len(cut), 64)
	equal(t, cut[:56], "etcd-member-"+fits[:43]+"-")
}

func TestCommonNamesAreDistinctAndFit(t *testing.T) {
	host := rapid.StringMatching(`(a{55})?[ab]{1,2}(\.[xy]{1,2}){0,2}`)
	testkit.Property(t, 100, func(rt *rapid.T) {
		hosts := rapid.SliceOfNDistinct(host, 1, 8, rapid.ID).Draw(rt, "hosts")
		taken := map[string]bool{}
		for _, leaf := range build(t, "etcd", "[etcd]\n"+strings.Join(hosts, "\n")).Leaves {
			if taken[leaf.CommonName] || len(leaf.CommonName) > 64 {
				rt.Fatalf("%s has the CN %s", leaf.Cert, leaf.CommonName)
			}
			taken[leaf.CommonName] = true
		}
	})
}

func TestPathCollisions(t *testing.T) {
	for _, c := range []struct{ profile, hosts, want string }{
		{"etcd", "[etcd]\nweb\nweb-key\n", "standard input:3: host web and host web-key would both write member-web-key.pem"},
		{"etcd", "[etcd]\nweb\nWEB\n", "host web and host WEB would both write member-WEB.pem"},
		{"hosts", "ca\n", "standard input:1: the CA and host ca would both write ca.pem"},
		{"hosts", "CA-key\n", "the CA and host CA-key"},
		{"kubernetes", "[kube_control_plane]\ncp\nCP\n", "host cp and host CP"},
	} {
		testkit.Contains(t, refusal(t, c.profile, c.hosts), c.want)
	}
	testkit.Contains(t, refusal(t, "hosts", "web\nweb-key\n", flags{option.Limit: "web-key"}), "would both write web-key.pem")
}

func TestHostsCannotLeaveTheDirectory(t *testing.T) {
	for _, name := range []string{"etcd", "hosts", "kubernetes"} {
		for _, host := range []string{"../x", "a/b", "..", ".hidden", `a\\b`, `a\tb`} {
			hosts := fmt.Sprintf(`{"etcd": {"hosts": {"%[1]s": {"ip": "10.0.0.1"}}}, "kube_control_plane": {"hosts": {"%[1]s": {}}}}`, host)
			testkit.Contains(t, refusal(t, name, hosts), "standard input:1", "cannot be part of a file name")
		}
	}
}

func TestNATWarning(t *testing.T) {
	for variables, warned := range map[string]bool{
		"ansible_host=203.0.113.7":                    true,
		"ansible_ssh_host=203.0.113.7":                true,
		"ansible_host=" + ec2Name:                     true,
		"ansible_host=203.0.113.7 ip=10.0.0.1":        false,
		"ansible_host=203.0.113.7 access_ip=10.0.0.1": false,
		"ansible_host=10.0.0.1":                       false,
		"ansible_host=100.64.0.1":                     false,
		"ansible_host=e.example.com":                  false,
		"":                                            false,
	} {
		warnings := build(t, "etcd", "[etcd]\ne "+variables+"\n[etcd_clients]\nc ansible_host=203.0.113.8\n").Warnings
		if got := strings.Join(warnings, "\n"); strings.HasPrefix(got, "e is known only by a public ansible_host") != warned || len(warnings) > 1 {
			t.Errorf("%s: %q", variables, warnings)
		}
	}
}

func TestEveryRefusalComesInOneRunWithItsPlace(t *testing.T) {
	message := refusal(t, "etcd", `[etcd]
e1 access_ip=10.0.0.256
e2 ip=10.0.0.1,10.0.0.2
e3 ip="{{ nowhere }}"
[etcd:vars]
etcd_cert_alt_ips=['10.0.0.0/24']
`)
	testkit.Contains(t, message, `standard input:2: e1: access_ip "10.0.0.256"`, "hint: each part of an IPv4 address is at most 255",
		`standard input:3: e2: ip "10.0.0.1,10.0.0.2"`, "standard input:4: e3: ip", "nowhere", `standard input:6: e1: etcd_cert_alt_ips "10.0.0.0/24"`)
	equal(t, strings.Count(message, "etcd_cert_alt_ips"), 1)
}

func TestHostsProfile(t *testing.T) {
	blueprint := build(t, "hosts", "web.example.com ip=10.0.0.1 ansible_host=203.0.113.1\n[db]\n10.0.0.2 ansible_host=db.test sanmint_sans=pg\n")
	sameWords(t, leafNames(blueprint), "web.example.com 10.0.0.2")
	web := leaf(t, blueprint, "web.example.com")
	equal(t, fmt.Sprint(web.Key, " ", web.CommonName, " ", web.Usages), "web.example.com-key.pem web.example.com [serverAuth clientAuth]")
	sameWords(t, sansOf(web), loopback+"DNS:web.example.com IP:10.0.0.1")
	sameWords(t, sansOf(leaf(t, blueprint, "10.0.0.2")), loopback+"IP:10.0.0.2 DNS:db.test DNS:pg")
}
