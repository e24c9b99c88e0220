---
# Each host's keys and certificates. kubespray's variables count where they are set.
sanmint_dir: "{{ etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl') }}"
sanmint_owner: "{{ etcd_owner | default('etcd') if sanmint_is_member or sanmint_kubespray | bool else '' }}"
sanmint_group: "{{ etcd_cert_group | default('root') if sanmint_owner else '' }}"
sanmint_mode: "0640"
sanmint_dir_mode: "0700"

# Where the CA lives: on the controller beside the inventory, or on a host of the inventory.
sanmint_ca_host: localhost
sanmint_ca_dir: >-
  {{ sanmint_inventory_dir ~ '/.pki/etcd' if sanmint_ca_host == 'localhost' else sanmint_dir | dirname ~ '/ca' }}
sanmint_ca_become: "{{ sanmint_ca_host != 'localhost' }}"
# What a signer plugin reads there, such as VAULT_ADDR and VAULT_TOKEN. It appears in no log.
sanmint_signer_environment: {}

# Where members get the command. Empty for nowhere.
sanmint_cli: "{{ bin_dir | default('/usr/local/bin') }}/sanmint"

# The links that kubespray's API servers and network plugins read their etcd certificates through.
sanmint_kubespray: "{{ sanmint_control_plane | length > 0 }}"
sanmint_former_control_plane: []
sanmint_cni_dirs:
  - "{{ calico_cert_dir | default('/etc/calico/certs') }}"
  - "{{ cilium_cert_dir | default('/etc/cilium/certs') }}"

# For sanmint.pki.rotate_ca.
sanmint_restart_command: systemctl restart etcd
sanmint_client_restart_command: ""
sanmint_health_url: https://127.0.0.1:2379/health
sanmint_health_retries: 120
sanmint_cluster_down: false
