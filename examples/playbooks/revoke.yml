---
# ansible-playbook -i hosts.ini revoke.yml -e lost=HOST
# For a CA on a host, give the task sanmint_ca_dir as dir, sanmint_ca_host as delegate_to, and become.
- name: Revoke a host's certificates
  hosts: etcd[0]
  gather_facts: false
  tasks:
    - name: Add them to the revocation list
      sanmint.pki.revoke:
        dir: "{{ inventory_dir }}/.pki/etcd"
        targets: "{{ lost }}"
      delegate_to: localhost

- name: Hand out the list, and give the host new keys if it is still in the inventory
  ansible.builtin.import_playbook: sanmint.pki.etcd
