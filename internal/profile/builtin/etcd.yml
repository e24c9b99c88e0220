# etcd, with kubespray's file names.
name: etcd

authorities:
  - {name: ca, common_name: etcd-ca, file: ca.pem}

values:
  dns_domain: {variables: [dns_domain, cluster_name], default: cluster.local}
  network_plugin: {variables: [kube_network_plugin], default: calico}

hosts:
  members: {groups: [etcd], option: etcd-group, members: true}
  clients: {groups: [kube_control_plane, kube-master, etcd_clients], option: client-group}
  # A client certificate opens all of etcd, so a worker gets one only where kubespray needs it.
  workers:
    groups: [k8s_cluster, k8s-cluster, kube_node, kube-node, calico_rr, calico-rr]
    when:
      - {network_plugin: [flannel, canal, cilium]}
      - {network_plugin: [calico], calico_datastore: [etcd]}
      - {cilium_deploy_additionally: [true]}

certificates:
  - file: member-${host}.pem
    hosts: [members]
    common_name: etcd-member-${short}
    # etcd's HTTP gateway connects to its own server with the server certificate.
    usages: [server, client]
    advertised: [etcd_access_address, access_ip, ip, access_ip6, ip6, ansible_default_ipv4.address, ansible_host]
    sans:
      - names: [localhost, 127.0.0.1, "::1"]
      - variables: [inventory_hostname]
      - variables: [ip, ip6, access_ip, access_ip6, etcd_address, etcd_access_address, etcd_events_access_address]
        use: address
      - {variables: [ansible_host, ansible_ssh_host], first: true, unless: ip, use: address, optional: true}
      - {variables: [ansible_default_ipv4.address], unless: ip, use: address}
      - {variables: [ansible_default_ipv6.address], unless: ip, use: address, optional: true}
      - variables: [etcd_cert_alt_names]
        names: ["etcd.kube-system.svc.${dns_domain}", etcd.kube-system.svc, etcd.kube-system, etcd]
      - variables: [etcd_cert_alt_ips]
      - {variables: [sanmint_sans, sanmint_san], use: alias}
      - {option: san, use: alias}
      - option: discovery-srv

  - file: admin-${host}.pem
    hosts: [members]
    common_name: etcd-admin-${short}
    usages: [client]

  - file: node-${host}.pem
    hosts: [clients, workers]
    common_name: etcd-node-${short}
    usages: [client]
