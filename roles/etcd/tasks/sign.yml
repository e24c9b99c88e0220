---
# The module takes sanmint_dir from the host in its limit, since that may differ from host to host.
- name: Look at the CA of the members that this run leaves out # noqa: run-once[task]
  sanmint.pki.survey:
    host: "{{ item }}"
    limit: "{{ item }}"
  loop: "{{ sanmint_signer_state.members | reject('in', ansible_play_batch) | list }}"
  delegate_to: "{{ item }}"
  run_once: true
  ignore_unreachable: true
  ignore_errors: true # or run_once would end the play; sign makes no CA unless every member has answered
  register: sanmint_left_out

- name: Sign all requests # noqa: run-once[task]
  sanmint.pki.sign:
    dir: "{{ sanmint_ca_dir }}"
    incoming: >-
      {{ (sanmint_left_out.results | default([]) + ansible_play_batch | map('extract', hostvars, 'sanmint_requested') | list)
         | selectattr('outgoing', 'defined') | map(attribute='outgoing') | list }}
    ship: true
    gitignore: true
    adopt_from: "{{ sanmint_dir if sanmint_ca_host != 'localhost' else '' }}"
    prune_names: "{{ 'sanmint_prune_names' in ansible_run_tags }}"
    prune_hosts: "{{ 'sanmint_prune_hosts' in ansible_run_tags }}"
    revoke: "{{ 'sanmint_revoke' in ansible_run_tags }}"
    force: "{{ 'sanmint_force' in ansible_run_tags }}"
  delegate_to: "{{ sanmint_ca_host }}"
  run_once: true
  vars:
    ansible_become: "{{ sanmint_ca_become }}"
  environment: "{{ sanmint_signer_environment }}"
  register: sanmint_signed

- name: Say what is left to do # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ sanmint_next_steps }}"
  run_once: true
  when: sanmint_next_steps | length > 0
  vars:
    # That step has the signer's path for the list. Members say their own once they have the file.
    sanmint_next_steps: "{{ sanmint_signed.next_steps | reject('search', '--client-crl-file') | list }}"
