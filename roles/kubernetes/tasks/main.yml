---
- name: Give each host its part of the Kubernetes PKI
  # One-off actions are tags, because a variable could linger in an inventory.
  tags: [sanmint_rekey, sanmint_prune_names, sanmint_prune_hosts, sanmint_revoke, sanmint_force]
  block:
    - name: Apply group_vars/k8s_cluster, a group that kubespray's inventories leave undeclared
      ansible.builtin.group_by:
        key: k8s_cluster
      when:
        - "'k8s_cluster' not in group_names"
        - group_names | select('match', '(kube_control_plane|kube-master|kube[_-]node|calico[_-]rr)$') | list | length > 0
      changed_when: false

    - name: Check the settings # noqa: run-once[task]
      ansible.builtin.assert:
        that: sanmint_kubernetes_dir is abs and sanmint_kubernetes_pki_dir is abs
        fail_msg: sanmint_kubernetes_dir and sanmint_kubernetes_pki_dir must be absolute paths
        quiet: true
      run_once: true

    - name: Find who needs certificates # noqa: run-once[task]
      sanmint.pki.survey:
        dir: "{{ sanmint_kubernetes_pki_dir }}"
        profile: "{{ sanmint_kubernetes_profile }}"
      delegate_to: localhost
      run_once: true
      vars:
        ansible_become: false
      register: sanmint_pki_state

    - name: Learn the address of a host that has no ip
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", network]
      when:
        - inventory_hostname in sanmint_pki_state.holders
        - not ip | default('', true)
        - ansible_facts.default_ipv4 is undefined

    - name: Compare the members' CAs with the controller's # noqa: run-once[task]
      sanmint.pki.place:
        src: "{{ sanmint_kubernetes_pki_dir }}"
        profile: "{{ sanmint_kubernetes_profile }}"
        host: "{{ item }}"
        limit: "{{ item }}"
        verify_only: true
      vars:
        sanmint_dir: "{{ sanmint_kubernetes_dir }}" # a variable, so that it is the member's own
      loop: "{{ sanmint_pki_state.members }}"
      delegate_to: "{{ item }}"
      run_once: true
      ignore_unreachable: true
      ignore_errors: true # or run_once would end the play at an unreachable member
      register: sanmint_verified

    - name: Stop at a member whose CAs the controller lacks # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ item.item }}: {{ item.msg }}"
      loop: "{{ sanmint_verified.results | rejectattr('unreachable', 'defined') | select('failed') | list }}"
      loop_control:
        label: "{{ item.item }}"
      run_once: true

    - name: Make CAs only when every member has answered # noqa: run-once[task]
      ansible.builtin.assert:
        that: sanmint_silent | length == 0 or (sanmint_pki_state.outgoing.values() | first).files | length > 0
        fail_msg: "there is no CA in {{ sanmint_kubernetes_pki_dir }}, and {{ sanmint_silent | join(', ') }} could not be checked for an existing one"
        quiet: true
      vars:
        sanmint_silent: "{{ sanmint_verified.results | selectattr('unreachable', 'defined') | map(attribute='item') | list }}"
      run_once: true

    - name: Make the CAs, keys, certificates and kubeconfigs # noqa: run-once[task]
      sanmint.pki.certs:
        dir: "{{ sanmint_kubernetes_pki_dir }}"
        profile: "{{ sanmint_kubernetes_profile }}"
        limit: "{{ ansible_play_batch if ansible_play_batch != ansible_play_hosts else omit }}" # under serial
        gitignore: true
        rekey: "{{ 'sanmint_rekey' in ansible_run_tags }}"
        prune_names: "{{ 'sanmint_prune_names' in ansible_run_tags }}"
        prune_hosts: "{{ 'sanmint_prune_hosts' in ansible_run_tags }}"
        revoke: "{{ 'sanmint_revoke' in ansible_run_tags }}"
        force: "{{ 'sanmint_force' in ansible_run_tags }}"
      delegate_to: localhost
      run_once: true
      vars:
        ansible_become: false
      environment: "{{ sanmint_signer_environment }}"
      register: sanmint_issued

    - name: Say what is left to do # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ sanmint_issued.next_steps }}"
      run_once: true
      when: sanmint_issued.next_steps | length > 0

    - name: Place each host's files
      sanmint.pki.place:
        src: "{{ sanmint_kubernetes_pki_dir }}"
        profile: "{{ sanmint_kubernetes_profile }}"
        host: "{{ inventory_hostname }}"
        limit: "{{ inventory_hostname }}"
        dir: "{{ sanmint_kubernetes_dir }}"
        prune_names: "{{ 'sanmint_prune_names' in ansible_run_tags }}"
      when: inventory_hostname in sanmint_pki_state.holders
      register: sanmint_placed
      # In check mode the controller's files are still the old ones, or missing.
      changed_when: >-
        sanmint_placed.files | default([]) | length > 0 or ansible_check_mode and sanmint_issued.certificates
        | selectattr('host', 'eq', inventory_hostname) | rejectattr('action', 'in', ['unchanged', 'skip']) | list | length > 0
