---
- name: Give Kubernetes hosts their PKI
  hosts: all # a host that gets no certificate is never contacted
  become: true
  gather_facts: false
  roles:
    - sanmint.pki.kubernetes
