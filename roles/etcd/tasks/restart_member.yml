---
- name: Restart etcd # noqa: command-instead-of-shell
  ansible.builtin.shell: "{{ sanmint_restart_command }}"
  changed_when: true

- name: Wait until it serves again
  ansible.builtin.import_tasks: health.yml
