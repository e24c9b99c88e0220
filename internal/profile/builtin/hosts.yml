# One server and client certificate for every host, with that host's own names.
name: hosts

authorities:
  - {name: ca, common_name: sanmint-ca, file: ca.pem}

hosts:
  everyone: {groups: [all]}

certificates:
  - file: ${host}.pem
    hosts: [everyone]
    common_name: ${host}
    usages: [server, client]
    sans:
      - names: [localhost, 127.0.0.1, "::1"]
      - variables: [inventory_hostname]
      - {variables: [ip, ip6, access_ip, access_ip6], use: address}
      - {variables: [ansible_host, ansible_ssh_host], first: true, unless: ip, use: address, optional: true}
      - {variables: [ansible_default_ipv4.address], unless: ip, use: address}
      - {variables: [ansible_default_ipv6.address], unless: ip, use: address, optional: true}
      - {variables: [sanmint_sans, sanmint_san], use: alias}
      - {option: san, use: alias}
