---
- name: Look at the signer
  ansible.builtin.import_tasks: survey.yml

- name: Check that no host will be left behind # noqa: run-once[task]
  ansible.builtin.assert:
    that: ansible_limit is undefined and not ansible_check_mode
    fail_msg: a rotation takes neither --limit nor --check
    quiet: true
  run_once: true

- name: Check that the clients can be restarted # noqa: run-once[task]
  ansible.builtin.assert:
    that: sanmint_clients | length == 0 or sanmint_client_restart_command | length > 0
    fail_msg: >-
      etcd's clients ({{ sanmint_clients[:5] | join(', ') }}) must reread ca.pem:
      set sanmint_client_restart_command to what restarts them
    quiet: true
  run_once: true

- name: Group the members # noqa: run-once[task]
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: sanmint_members
  loop: "{{ sanmint_signer_state.members }}"
  changed_when: false

- name: Check that the cluster is healthy
  ansible.builtin.import_tasks: health.yml
  when: sanmint_is_member | bool and not sanmint_cluster_down | bool

- name: See how far the rotation is
  ansible.builtin.import_tasks: rotate.yml
  vars:
    sanmint_rotation_step: status

- name: See whether the last restarts of a finished rotation are still due # noqa: run-once[task]
  ansible.builtin.stat:
    path: "{{ sanmint_restarts_due_file }}"
  delegate_to: "{{ sanmint_ca_host }}"
  run_once: true
  vars:
    ansible_become: "{{ sanmint_ca_become }}"
  register: sanmint_restarts_due

- name: Remember where to go on
  ansible.builtin.set_fact:
    sanmint_has_switched: "{{ sanmint_step_taken == 'switched' or (sanmint_restarts_due.stat.exists and not sanmint_step_taken) }}"
    sanmint_has_finished: "{{ sanmint_restarts_due.stat.exists and not sanmint_step_taken }}"
  vars:
    sanmint_step_taken: "{{ sanmint_rotation.authorities[0].rotation | default('') }}"

- name: Make every host trust the new CA too
  when: not sanmint_has_switched
  block:
    - name: Add the new CA
      ansible.builtin.import_tasks: rotate.yml
      vars:
        sanmint_rotation_step: start

    - name: Hand out both CAs
      ansible.builtin.import_tasks: trust.yml

    - name: Restart the clients
      ansible.builtin.import_tasks: restart_clients.yml
      when: not sanmint_cluster_down | bool
