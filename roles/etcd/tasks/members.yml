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

- name: Say what makes etcd read its first revocation list
  ansible.builtin.debug:
    msg: restart etcd with --client-crl-file={{ sanmint_dir }}/ca.crl --peer-crl-file={{ sanmint_dir }}/ca.crl; later lists need no restart
  when: sanmint_installed.files | selectattr('file', 'eq', 'ca.crl') | selectattr('action', 'eq', 'create') | list | length > 0
