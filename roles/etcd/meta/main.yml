---
galaxy_info:
  author: The sanmint authors
  description: Gives etcd's members and clients certificates, on keys that never leave their hosts
  license: Apache-2.0
  min_ansible_version: "2.14"
