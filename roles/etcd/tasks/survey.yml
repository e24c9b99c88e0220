---
- name: Apply group_vars/k8s_cluster, a group that kubespray's inventories leave undeclared
  ansible.builtin.group_by:
    key: k8s_cluster
  when:
    - "'k8s_cluster' not in group_names"
    - group_names | select('match', '(kube_control_plane|kube-master|kube[_-]node|calico[_-]rr)$') | list | length > 0
  changed_when: false

- name: Check the settings # noqa: run-once[task]
  ansible.builtin.assert:
    that:
      - sanmint_dir is abs and sanmint_ca_dir is abs
      - (sanmint_rekey | default(sanmint_prune_names) | default(sanmint_prune_hosts) | default(sanmint_revoke)) is undefined
    fail_msg: sanmint_dir and sanmint_ca_dir must be absolute paths, and a one-off action is a tag, as in --tags sanmint_rekey
    quiet: true
  run_once: true

- name: Find who needs certificates, and what the signer has revoked # noqa: run-once[task]
  sanmint.pki.survey:
    dir: "{{ sanmint_ca_dir }}"
  delegate_to: "{{ sanmint_ca_host }}"
  run_once: true
  vars:
    ansible_become: "{{ sanmint_ca_become }}"
  register: sanmint_signer_state
