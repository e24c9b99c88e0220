---
# ansible-playbook -i hosts.ini revoke.yml -e lost=HOST
- name: Revoke a host's certificates
  hosts: etcd[0]
  gather_facts: false
  tasks:
    - name: Add them to the revocation list
      sanmint.pki.revoke:
        dir: "{{ inventory_dir }}/.pki/etcd"
        targets: "{{ lost }}"
      delegate_to: localhost
      register: revoked

    - name: Say what makes etcd read the list
      ansible.builtin.debug:
        var: revoked.next_steps

- name: Hand out the list, and give the host new keys if it is still in the inventory
  ansible.builtin.import_playbook: sanmint.pki.etcd
