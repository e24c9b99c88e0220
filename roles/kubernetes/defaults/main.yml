---
# Where each host's tree goes.
sanmint_kubernetes_dir: "{{ kube_config_dir | default('/etc/kubernetes') }}"
# The CAs and every host's tree, on the controller.
sanmint_kubernetes_pki_dir: >-
  {{ hostvars[groups['all'] | first]['inventory_dir']
     | default(undef(hint='the inventory has no directory: set sanmint_kubernetes_pki_dir'), true) }}/.pki/kubernetes
sanmint_kubernetes_profile: kubernetes
# What a signer plugin reads on the controller, such as VAULT_ADDR and VAULT_TOKEN. It appears in no log.
sanmint_signer_environment: {}
