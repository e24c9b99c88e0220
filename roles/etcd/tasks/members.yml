---
- name: Put sanmint on PATH
  sanmint.pki.cli:
    dest: "{{ sanmint_cli }}"
  when: sanmint_cli | length > 0

- name: Note where the CA lives
  ansible.builtin.copy:
    dest: "{{ sanmint_dir }}/CA-LOCATION.txt"
    content: |
      The Ansible role sanmint.pki.etcd keeps these certificates. Run it again to renew them.
      They are signed on {{ 'the Ansible controller' if sanmint_ca_host == 'localhost' else sanmint_ca_host }}, in {{ sanmint_ca_dir }}.
      To check them here: sanmint check -d {{ sanmint_dir | quote }}
    mode: "0644"
