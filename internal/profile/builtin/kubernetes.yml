# kubeadm's PKI. Each hosts/HOST tree is that host's /etc/kubernetes.
name: kubernetes

authorities:
  - {name: ca, common_name: kubernetes, file: ca/ca.crt}
  - {name: front-proxy-ca, common_name: front-proxy-ca, file: ca/front-proxy-ca.crt}
  - {name: etcd-ca, common_name: etcd-ca, file: ca/etcd-ca.crt}

key_pairs:
  - {key: ca/sa.key, public: ca/sa.pub}

values:
  dns_domain: {variables: [dns_domain, cluster_name], default: cluster.local}
  node: {variables: [kube_override_hostname, inventory_hostname], as: lower}
  ipv4: {variables: [ipv4_stack], default: "true"}
  ipv6: {variables: [ipv6_stack, enable_dual_stack_networks], default: "false"}
  # Unset, the network is kubespray's or kubeadm's, and pods fail if the certificate lacks the right one.
  service_ip: {variables: [kube_service_addresses], default: "10.233.0.0/18,10.96.0.0/12", as: first-address}
  service_ip6: {variables: [kube_service_addresses_ipv6], default: "fd85:ee78:d8a6:8607::1000/116", as: first-address}
  port: {variables: [kube_apiserver_port], default: "6443"}
  own_server:
    variables: [ip, ip6, ansible_default_ipv4.address, access_ip, access_ip6, ansible_host, ansible_ssh_host, inventory_hostname]
    as: url-host
  first_server:
    variables: [access_ip, ip, access_ip6, ip6, ansible_default_ipv4.address, ansible_host, ansible_ssh_host, inventory_hostname]
    of: control_plane
    as: url-host
  server:
    variables: [apiserver_loadbalancer_domain_name, loadbalancer_apiserver.address]
    default: ${first_server}
    of: control_plane
    as: url-host
  server_port: {variables: [loadbalancer_apiserver.port, kube_apiserver_port], default: "6443", of: control_plane}

hosts:
  control_plane: {groups: [kube_control_plane, kube-master], members: true}
  nodes: {groups: &nodes [kube_control_plane, kube-master, kube_node, kube-node, calico_rr, calico-rr]}
  workers: {groups: *nodes, except: control_plane}
  # Without an etcd group, etcd is stacked on the control plane.
  etcd: {groups: [etcd], otherwise: control_plane, option: etcd-group, members: true}

certificates:
  - file: hosts/${host}/pki/apiserver.crt
    authority: ca
    hosts: [control_plane]
    common_name: kube-apiserver
    usages: [server]
    sans:
      - names: [kubernetes, kubernetes.default, kubernetes.default.svc, "kubernetes.default.svc.${dns_domain}"]
      - {names: ["${service_ip}"], when: [{ipv4: [true]}]}
      - {names: ["${service_ip6}"], when: [{ipv6: [true]}]}
      - {variables: [kube_apiserver_ip], skip_undefined: true}
      - &loopback {names: [localhost, 127.0.0.1, "::1"]}
      - &host {variables: [inventory_hostname]}
      - &node {variables: [kube_override_hostname]}
      - &addresses {variables: [ip, ip6, access_ip, access_ip6], use: address}
      - &ssh {variables: [ansible_host, ansible_ssh_host], first: true, unless: ip, use: address, optional: true}
      - {variables: [ansible_default_ipv4.address, ansible_default_ipv6.address], use: address, optional: true}
      - {variables: [ansible_hostname, ansible_fqdn], optional: true}
      - variables: [apiserver_loadbalancer_domain_name, loadbalancer_apiserver.address, kube_vip_address]
        use: alias
      - {variables: [supplementary_addresses_in_ssl_keys, sanmint_sans, sanmint_san], use: alias}
      - {option: san, use: alias}

  - file: hosts/${host}/pki/apiserver-kubelet-client.crt
    authority: ca
    hosts: [control_plane]
    common_name: kube-apiserver-kubelet-client
    organization: ["kubeadm:cluster-admins"]
    usages: [client]

  - file: hosts/${host}/pki/front-proxy-client.crt
    authority: front-proxy-ca
    hosts: [control_plane]
    common_name: front-proxy-client
    usages: [client]

  - file: hosts/${host}/pki/apiserver-etcd-client.crt
    authority: etcd-ca
    hosts: [control_plane]
    common_name: kube-apiserver-etcd-client
    usages: [client]

  - &etcd_member
    file: hosts/${host}/pki/etcd/server.crt
    authority: etcd-ca
    hosts: [etcd]
    common_name: ${node}
    usages: [server, client]
    advertised: [etcd_access_address, access_ip, ip, access_ip6, ip6, ansible_default_ipv4.address, ansible_host]
    sans:
      - *loopback
      - *host
      - *node
      - *addresses
      - {variables: [etcd_address, etcd_access_address, etcd_events_access_address], use: address}
      - *ssh
      - &fact {variables: [ansible_default_ipv4.address], unless: ip, use: address}
      - &fact6 {variables: [ansible_default_ipv6.address], unless: ip, use: address, optional: true}
      - variables: [etcd_cert_alt_names, etcd_cert_alt_ips]
      - option: discovery-srv

  - {<<: *etcd_member, file: "hosts/${host}/pki/etcd/peer.crt"}

  - file: hosts/${host}/pki/etcd/healthcheck-client.crt
    authority: etcd-ca
    hosts: [etcd]
    common_name: kube-etcd-healthcheck-client
    usages: [client]

  - file: hosts/${host}/pki/kubelet.crt
    authority: ca
    hosts: [nodes]
    common_name: system:node:${node}
    whole_name: true
    organization: ["system:nodes"]
    usages: [server]
    sans: [*host, *node, *addresses, *ssh, *fact, *fact6]

  - &kubelet
    file: hosts/${host}/kubelet.conf
    kubeconfig: &cluster {server: "https://${server}:${server_port}"}
    authority: ca
    hosts: [workers]
    common_name: system:node:${node}
    whole_name: true
    organization: ["system:nodes"]
    usages: [client]

  # As with kubeadm, a control-plane kubelet talks to its own API server, which is never older than it.
  - <<: *kubelet
    kubeconfig: &own {server: "https://${own_server}:${port}"}
    hosts: [control_plane]

  - file: hosts/${host}/admin.conf
    kubeconfig: *cluster
    authority: ca
    hosts: [control_plane]
    common_name: kubernetes-admin
    organization: ["kubeadm:cluster-admins"]
    usages: [client]

  - file: hosts/${host}/super-admin.conf
    kubeconfig: *cluster
    authority: ca
    hosts: [control_plane]
    common_name: kubernetes-super-admin
    organization: ["system:masters"]
    usages: [client]

  - file: hosts/${host}/controller-manager.conf
    kubeconfig: *own
    authority: ca
    hosts: [control_plane]
    common_name: system:kube-controller-manager
    usages: [client]

  - file: hosts/${host}/scheduler.conf
    kubeconfig: *own
    authority: ca
    hosts: [control_plane]
    common_name: system:kube-scheduler
    usages: [client]

copies:
  - {from: ca/ca.crt, to: "hosts/${host}/pki/ca.crt", hosts: [nodes]}
  - {from: ca/front-proxy-ca.crt, to: "hosts/${host}/pki/front-proxy-ca.crt", hosts: [control_plane]}
  - {from: ca/etcd-ca.crt, to: "hosts/${host}/pki/etcd/ca.crt", hosts: [control_plane, etcd]}
  - {from: ca/sa.key, to: "hosts/${host}/pki/sa.key", hosts: [control_plane]}
  - {from: ca/sa.pub, to: "hosts/${host}/pki/sa.pub", hosts: [control_plane]}
  # A CA's key is copied only under --copy-ca-keys.
  - {from: ca/ca.key, to: "hosts/${host}/pki/ca.key", hosts: [control_plane]}
  - {from: ca/front-proxy-ca.key, to: "hosts/${host}/pki/front-proxy-ca.key", hosts: [control_plane]}
  - {from: ca/etcd-ca.key, to: "hosts/${host}/pki/etcd/ca.key", hosts: [control_plane]}
