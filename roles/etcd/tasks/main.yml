---
- name: Give each host its etcd certificates
  # One-off actions are tags, because a variable could linger in an inventory.
  tags: [sanmint_rekey, sanmint_prune_names, sanmint_prune_hosts, sanmint_revoke, sanmint_force]
  block:
    - name: Look at the signer
      ansible.builtin.import_tasks: survey.yml

    - name: Make the requests
      ansible.builtin.import_tasks: request.yml
      when: sanmint_is_holder | bool

    - name: Sign the requests
      ansible.builtin.import_tasks: sign.yml

    - name: Install the certificates
      ansible.builtin.import_tasks: install.yml
      when: sanmint_is_holder | bool
      vars:
        sanmint_delivery: "{{ sanmint_signed.outgoing[inventory_hostname] | default({}) }}"

    - name: Leave the command and a note on members
      ansible.builtin.import_tasks: members.yml
      when: sanmint_is_member | bool

    # etcd rereads its certificates by itself. With cert_management: none, kubespray reads this and never sets it.
    - name: Tell kubespray that nothing needs a restart # noqa: run-once[task]
      ansible.builtin.set_fact:
        etcd_secret_changed: false
      run_once: true
      when: sanmint_kubespray | bool and etcd_secret_changed is undefined
