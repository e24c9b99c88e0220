# etcd for Patroni, which talks to etcd's HTTP gateway.
#   sanmint issue -i examples/inventory/patroni.ini --profile examples/profiles/patroni.yml -d pki
name: patroni

authorities:
  - {name: ca, common_name: patroni-etcd-ca, file: ca.crt}

hosts:
  members: {groups: [etcd_cluster], option: etcd-group, members: true}
  databases: {groups: [postgres_cluster], option: client-group}

certificates:
  - file: hosts/${host}/etcd/server.crt
    hosts: [members]
    common_name: etcd-${short}
    # The gateway connects to its own server with this certificate, so it needs both usages.
    usages: [server, client]
    advertised: [etcd_bind_address, bind_address, ansible_host]
    sans:
      - names: [localhost, 127.0.0.1, "::1"]
      - variables: [inventory_hostname]
      - {variables: [etcd_bind_address, bind_address], use: address}
      - {variables: [ansible_host], unless: bind_address, use: address, optional: true}
      - {variables: [sanmint_sans], use: alias}
      - {option: san, use: alias}
      - option: discovery-srv

  # For etcdctl: once auth is on, etcd takes the CN for the user's name.
  - file: hosts/${host}/etcd/root.crt
    hosts: [members]
    common_name: root
    usages: [client]

  # Once auth is on, the gateway refuses a certificate that has a CN. Patroni logs in with a password.
  - file: hosts/${host}/patroni/etcd-client.crt
    hosts: [databases]
    organization: ["patroni-${short}"]
    usages: [client]

copies:
  - {from: ca.crt, to: "hosts/${host}/etcd/ca.crt", hosts: [members]}
  - {from: ca.crt, to: "hosts/${host}/patroni/etcd-ca.crt", hosts: [databases]}
