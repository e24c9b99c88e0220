---
# Replaces the CA of a cluster that sanmint.pki.etcd keeps. Run it again after a failure: it goes on where it stopped.
- name: Trust both CAs
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: true
  # These hide the old CA's settings. Between the steps, only the new CA signs.
  vars: &new_ca
    sanmint_ca_cert: "{{ sanmint_new_ca_cert | default('') }}"
    sanmint_ca_key: "{{ sanmint_new_ca_key | default('') }}"
    sanmint_signer: "{{ sanmint_new_signer | default('') }}"
    sanmint_signer_option: "{{ sanmint_new_signer_option | default('') }}"
    sanmint_signer_sha256: "{{ sanmint_new_signer_sha256 | default('') }}"
  tasks:
    - name: Start the rotation
      ansible.builtin.import_role: {name: sanmint.pki.etcd, tasks_from: rotate_start}

- name: Restart the members, one at a time
  hosts: sanmint_members
  become: true
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  tasks:
    - name: Restart with both CAs
      ansible.builtin.import_role: {name: sanmint.pki.etcd, tasks_from: restart_member}
      when: not sanmint_has_switched and not sanmint_cluster_down | bool

- name: Reissue under the new CA
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars: *new_ca
  tasks:
    - name: Switch to the new CA
      ansible.builtin.import_role: {name: sanmint.pki.etcd, tasks_from: rotate_switch}

- name: Restart the members, one at a time
  hosts: sanmint_members
  become: true
  gather_facts: false
  any_errors_fatal: true
  serial: "{{ 0 if sanmint_cluster_down | default(false) | bool else 1 }}"
  tasks:
    - name: Restart with the new CA alone
      ansible.builtin.import_role: {name: sanmint.pki.etcd, tasks_from: restart_member}

- name: Report
  hosts: sanmint_members[0]
  gather_facts: false
  tasks:
    - name: Record that every restart is done
      ansible.builtin.import_role: {name: sanmint.pki.etcd, tasks_from: restarts_due}
      vars:
        sanmint_restarts_due_state: absent

    - name: Say what is left to do
      ansible.builtin.debug:
        msg: >-
          The CA is now {{ sanmint_installed.authorities[0].fingerprint }}. In the inventory, update sanmint_ca_fingerprint
          if it is set, and give the sanmint_new_ settings, if any, their names without new_.
