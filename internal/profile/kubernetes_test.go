package profile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/testkit"
)

func TestAPIServerNames(t *testing.T) {
	const (
		always   = loopback + "DNS:cp DNS:kubernetes DNS:kubernetes.default DNS:kubernetes.default.svc "
		domain   = " DNS:kubernetes.default.svc.cluster.local "
		service  = " IP:10.233.0.1 IP:10.96.0.1 "
		service6 = " IP:fd85:ee78:d8a6:8607::1001 "
		usual    = domain + service
	)
	for variables, want := range map[string]string{
		"":                                      usual,
		"cluster_name=a.test":                   service + "DNS:kubernetes.default.svc.a.test",
		"kube_service_addresses=172.20.0.77/16": domain + "IP:172.20.0.1",
		"kube_service_addresses=10.0.0.0/24,fd00::/112": domain + "IP:10.0.0.1 IP:fd00::1",
		"ipv6_stack=true":                                              usual + service6,
		"enable_dual_stack_networks=yes":                               usual + service6,
		"ipv6_stack=no enable_dual_stack_networks=yes":                 usual,
		"ipv4_stack=false ipv6_stack=true":                             domain + service6,
		"kube_service_addresses_ipv6=fd00::/112":                       usual,
		"kube_apiserver_ip=10.1.0.1":                                   usual + "IP:10.1.0.1",
		`kube_apiserver_ip="{{ kube_service_subnets }}"`:               usual,
		"ip=10.0.0.1 ip6=fd00::1 access_ip=" + ec2Name:                 usual + "IP:10.0.0.1 IP:fd00::1 DNS:" + ec2Name,
		"kube_override_hostname=other":                                 usual + "DNS:other",
		"ansible_hostname=h ansible_fqdn=h.test":                       usual + "DNS:h DNS:h.test",
		"kube_vip_address=10.0.0.9":                                    usual + "IP:10.0.0.9",
		"apiserver_loadbalancer_domain_name=10.0.0.8":                  usual + "IP:10.0.0.8",
		`loadbalancer_apiserver="{'address': 'elb.test'}"`:             usual + "DNS:elb.test",
		`supplementary_addresses_in_ssl_keys="['a.test', '10.0.0.7']"`: usual + "DNS:a.test IP:10.0.0.7",
	} {
		t.Run(variables, func(t *testing.T) {
			blueprint := build(t, "kubernetes", "[kube_control_plane]\ncp "+variables+"\ncp2 ip=10.9.9.9\n")
			sameWords(t, sansOf(leaf(t, blueprint, "hosts/cp/pki/apiserver")), always+want)
		})
	}
}

func filesOf(blueprint *spec.Blueprint, host string) []string {
	var files []string
	for _, leaf := range blueprint.Leaves {
		files = append(files, leaf.Cert)
	}
	for _, copied := range blueprint.Copies {
		files = append(files, copied.To)
	}
	var own []string
	for _, file := range files {
		if rest, isOwn := strings.CutPrefix(file, "hosts/"+host+"/"); isOwn {
			own = append(own, rest)
		}
	}
	return own
}

func TestKubernetesTrees(t *testing.T) {
	const (
		node         = " kubelet.conf pki/kubelet.crt pki/ca.crt "
		member       = " pki/etcd/server.crt pki/etcd/peer.crt pki/etcd/healthcheck-client.crt "
		controlPlane = node + `admin.conf super-admin.conf controller-manager.conf scheduler.conf pki/apiserver.crt pki/sa.key pki/sa.pub
			pki/apiserver-kubelet-client.crt pki/apiserver-etcd-client.crt pki/front-proxy-client.crt pki/front-proxy-ca.crt pki/etcd/ca.crt `
		stacked  = "[kube-master]\ncp\n[kube-node]\nw\n[calico_rr]\nrr\n"
		external = stacked + "[etcd]\ne\n"
	)
	for _, c := range []struct {
		hosts, host, want string
		flags             flags
	}{
		{stacked, "cp", controlPlane + member, nil},
		{stacked + "[kube_node]\ncp\n", "cp", controlPlane + member, nil},
		{stacked, "w", node, nil},
		{stacked, "rr", node, nil},
		{stacked + "[etcd]\ncp\n", "cp", controlPlane + member, nil},
		{external, "cp", controlPlane, nil},
		{external, "e", member + "pki/etcd/ca.crt", nil},
		{stacked + "[store]\ns\n", "s", member + "pki/etcd/ca.crt", flags{option.EtcdGroup: "store"}},
		{stacked + "[etcd]\n", "cp", controlPlane, flags{option.Partial: "true"}},
		{external, "cp", controlPlane + "pki/ca.key pki/front-proxy-ca.key pki/etcd/ca.key", flags{option.CopyCAKeys: "true"}},
		{external, "w", node, flags{option.CopyCAKeys: "true"}},
	} {
		sameWords(t, filesOf(build(t, "kubernetes", c.hosts, c.flags), c.host), c.want)
	}
	testkit.Contains(t, refusal(t, "kubernetes", "[kube_node]\nw\n"), `no group "kube_control_plane"`)
	testkit.Contains(t, refusal(t, "kubernetes", stacked+"[etcd]\n"), `the group "etcd" has no hosts`)
}

func TestKubeconfigServers(t *testing.T) {
	for variables, want := range map[string][2]string{ // the worker's, and the scheduler's
		"":                                      {"cp:6443", "cp:6443"},
		"ip=10.0.0.1 access_ip=10.0.1.1":        {"10.0.1.1:6443", "10.0.0.1:6443"},
		"ip6=fd00::1 kube_apiserver_port=8443":  {"[fd00::1]:8443", "[fd00::1]:8443"},
		"ansible_ssh_host=10.0.0.5":             {"10.0.0.5:6443", "10.0.0.5:6443"},
		"apiserver_loadbalancer_domain_name=lb": {"lb:6443", "cp:6443"},
		`loadbalancer_apiserver="{'address': 'fd00::9', 'port': 443}"`: {"[fd00::9]:443", "cp:6443"},
	} {
		blueprint := build(t, "kubernetes", "[kube_control_plane]\ncp "+variables+"\ncp2\n[kube_node]\nw ip=10.9.9.9\n")
		equal(t, leaf(t, blueprint, "hosts/cp/kubelet").Kubeconfig.Server, "https://"+want[1])
		served := leaf(t, blueprint, "hosts/cp/pki/apiserver")
		for i, name := range []string{"hosts/w/kubelet", "hosts/cp/scheduler"} {
			equal(t, leaf(t, blueprint, name).Kubeconfig.Server, "https://"+want[i])
			host := strings.Trim(want[i][:strings.LastIndex(want[i], ":")], "[]")
			if !slices.ContainsFunc(served.Names, func(name *spec.Name) bool { return name.Value == host }) {
				t.Errorf("%s: the API server's certificate lacks %s", variables, host)
			}
		}
	}
}

func TestAWorkerAloneNeverTakesItselfForTheAPIServer(t *testing.T) {
	partial := flags{option.Partial: "true"}
	message := refusal(t, "kubernetes", "[kube_node]\nw ip=10.0.0.2\n", partial)
	testkit.Contains(t, message, "w: the profile takes first_server from a host in kube_control_plane")
	equal(t, strings.Count(message, "hint:"), 1)
	blueprint := build(t, "kubernetes", "[kube_node]\nw apiserver_loadbalancer_domain_name=lb\n", partial)
	equal(t, leaf(t, blueprint, "hosts/w/kubelet").Kubeconfig.Server, "https://lb:6443")
}

func TestKubeletIdentityIsTheWholeNodeName(t *testing.T) {
	const long = "worker-pool-a-0001.europe-west4-a.c.some-long-project-name.internal"
	blueprint := build(t, "kubernetes", "[kube_control_plane]\nCP.test\n[kube_node]\n"+long+"\nw kube_override_hostname=Other ip=10.0.0.2\n")
	for host, node := range map[string]string{"CP.test": "cp.test", long: long, "w": "other"} {
		equal(t, leaf(t, blueprint, "hosts/"+host+"/kubelet").CommonName, "system:node:"+node)
		equal(t, leaf(t, blueprint, "hosts/"+host+"/pki/kubelet").CommonName, "system:node:"+node)
	}
	sameWords(t, sansOf(leaf(t, blueprint, "hosts/w/pki/kubelet")), "DNS:w DNS:other IP:10.0.0.2")
}

func TestKubernetesRefusals(t *testing.T) {
	for variables, want := range map[string]string{
		"kube_service_addresses=10.233.0.0":                 `standard input:2: cp: kube_service_addresses "10.233.0.0" is not a network`,
		"kube_service_addresses=10.233.0.1/32":              "is not a network",
		"kube_apiserver_port=https":                         `standard input:2: cp: kube_apiserver_port gives a kubeconfig the server "https://cp:https"`,
		"kube_apiserver_port=66443":                         "kube_apiserver_port gives a kubeconfig the server",
		"supplementary_addresses_in_ssl_keys=10.0.0.256":    `standard input:2: cp: supplementary_addresses_in_ssl_keys "10.0.0.256"`,
		"apiserver_loadbalancer_domain_name='not a domain'": `standard input:2: cp: apiserver_loadbalancer_domain_name "not a domain"`,
	} {
		testkit.Contains(t, refusal(t, "kubernetes", "[kube_control_plane]\ncp "+variables+"\n"), want)
	}
}
