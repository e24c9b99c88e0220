---
- name: Give etcd's members and clients their certificates
  hosts: all # a host that gets no certificate is never contacted
  become: true
  gather_facts: false
  roles:
    - sanmint.pki.etcd
