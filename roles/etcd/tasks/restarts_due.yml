---
# The signer forgets a rotation once it is finished. This file keeps a second run from starting another
# while the old CA is still loaded somewhere.
- name: Mark whether restarts are due # noqa: run-once[task]
  ansible.builtin.file:
    path: "{{ sanmint_restarts_due_file }}"
    state: "{{ sanmint_restarts_due_state }}"
    mode: "0600"
  delegate_to: "{{ sanmint_ca_host }}"
  run_once: true
  vars:
    ansible_become: "{{ sanmint_ca_become }}"
