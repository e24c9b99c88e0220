---
galaxy_info:
  author: The sanmint authors
  description: Makes kubeadm's PKI on the controller, and places each host's part of it
  license: Apache-2.0
  min_ansible_version: "2.14"
