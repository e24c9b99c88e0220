---
- name: Move every host to the new CA
  when: not sanmint_has_finished
  block:
    - name: Sign with the new CA from now on
      ansible.builtin.import_tasks: rotate.yml
      vars:
        sanmint_rotation_step: switch

    - name: Reissue every certificate
      ansible.builtin.import_tasks: main.yml

    - name: Record that restarts are due
      ansible.builtin.import_tasks: restarts_due.yml
      vars:
        sanmint_restarts_due_state: touch

    - name: Drop the old CA
      ansible.builtin.import_tasks: rotate.yml
      vars:
        sanmint_rotation_step: finish

- name: Hand out the new CA alone
  ansible.builtin.import_tasks: trust.yml
  vars:
    sanmint_ca_fingerprint: "" # it pins the old CA

- name: Restart the clients
  ansible.builtin.import_tasks: restart_clients.yml
