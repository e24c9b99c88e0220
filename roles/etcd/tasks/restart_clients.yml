---
- name: Restart etcd's clients, one at a time # noqa: command-instead-of-shell
  ansible.builtin.shell: "{{ sanmint_client_restart_command }}"
  throttle: 1
  when: inventory_hostname in sanmint_clients
  changed_when: true
