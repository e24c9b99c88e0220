name: own
authorities:
  - {name: ca, common_name: own-ca, file: ca.pem}
hosts:
  members: {groups: [etcd]}
certificates:
  - file: ${host}.pem
    hosts: [members]
    common_name: ${host}
    usages: [server]
    sans:
      - variables: [service.address]
