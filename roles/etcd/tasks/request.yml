---
- name: Learn the address of a member that has no ip
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  when:
    - sanmint_is_member | bool
    - not ip | default('', true)
    - ansible_facts.default_ipv4 is undefined

- name: Look for the files' owner
  ansible.builtin.raw: id {{ sanmint_owner | quote }}
  when: sanmint_owner | string is not match('(root|[0-9]*)$')
  register: sanmint_account
  check_mode: false
  changed_when: false
  failed_when: false

- name: Create the files' owner, as kubespray would later
  ansible.builtin.user:
    name: "{{ sanmint_owner }}"
    system: true
    create_home: false
    shell: /sbin/nologin
  when: sanmint_account.rc | default(0) != 0

- name: Make keys and requests
  sanmint.pki.csr:
    limit: "{{ inventory_hostname }}"
    incoming: "{{ sanmint_signer_state.outgoing }}"
    ship: true
    rekey: "{{ 'sanmint_rekey' in ansible_run_tags }}"
    prune_names: "{{ 'sanmint_prune_names' in ansible_run_tags }}"
    dir: "{{ sanmint_dir }}"
    owner: "{{ sanmint_owner }}"
    group: "{{ sanmint_group }}"
    mode: "{{ sanmint_mode }}"
    dir_mode: "{{ sanmint_dir_mode }}"
  register: sanmint_requested
