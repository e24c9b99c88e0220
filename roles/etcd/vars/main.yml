---
# The first host's, so that --limit cannot lead to another source's directory.
sanmint_inventory_dir: >-
  {{ hostvars[groups['all'] | first]['inventory_dir'] | default(undef(hint='the inventory has no directory: set sanmint_ca_dir'), true) }}
sanmint_control_plane: "{{ groups['kube_control_plane'] | default([]) + groups['kube-master'] | default([]) }}"
sanmint_is_member: "{{ inventory_hostname in sanmint_signer_state.members }}"
sanmint_is_holder: "{{ inventory_hostname in sanmint_signer_state.holders }}"
sanmint_clients: >-
  {{ sanmint_signer_state.holders
     | select('in', sanmint_control_plane + groups['etcd_clients'] | default([])
                    + sanmint_signer_state.holders | reject('in', sanmint_signer_state.members) | list) | list }}
sanmint_restarts_due_file: "{{ sanmint_ca_dir }}/.restarts-due"
