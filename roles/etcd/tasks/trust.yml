---
# Gives each host the signer's ca.pem and ca.crl, and signs nothing.
- name: Look at the signer
  ansible.builtin.import_tasks: survey.yml

- name: Install the CA file
  ansible.builtin.import_tasks: install.yml
  when: sanmint_is_holder | bool
  vars:
    sanmint_delivery: "{{ sanmint_signer_state.outgoing.values() | first }}"
