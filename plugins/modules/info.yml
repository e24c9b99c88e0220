---
EXAMPLES: |
  - name: Check this host's certificates
    sanmint.pki.info:
      dir: /etc/ssl/etcd/ssl
      limit: "{{ inventory_hostname }}"
    register: checked
    failed_when: not checked.healthy

RETURN:
  healthy:
    description: Whether no finding is an error.
    returned: success
    type: bool
  findings:
    description: Each fault, with its C(rule), C(severity), C(subject), C(message) and C(fix).
    returned: success
    type: list
    elements: dict
  certificates:
    description: Each certificate, with its C(name), C(host), C(file), C(serial), C(is_ca) and C(not_after).
    returned: success
    type: list
    elements: dict

DOCUMENTATION:
  module: info
  short_description: Check a directory of certificates
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint check) does, for expiry, chains, keys, file modes and drift from the inventory. It changes
      nothing, and a finding does not fail it.
  # go test ./modules -update writes the rest.
  options:
    dir:
      description:
        - "The DIR that holds the keys and certificates."
        - "Unset, the hosts' variable C(sanmint_dir)."
      type: path
    limit:
      description:
        - "Touch only the hosts that match Ansible's PATTERN."
        - "Unset, the play's C(--limit)."
      type: str
    vault_password_file:
      description:
        - "Open Ansible Vault data, a vaulted CA key included, with the password in FILE."
      type: path
    partial:
      description:
        - "The inventory is only part of the cluster: no group is required and no host counts as departed."
      type: bool
    profile:
      description:
        - "The certificates to make: PROFILE is etcd, hosts, kubernetes or a file."
        - "Unset, the hosts' variable C(sanmint_profile)."
      type: str
      default: "etcd"
    etcd_group:
      description:
        - "Take etcd's members from GROUP instead of etcd."
        - "Unset, the hosts' variable C(sanmint_etcd_group)."
      type: list
      elements: str
    client_group:
      description:
        - "Take etcd's clients from GROUP instead of kube_control_plane and etcd_clients."
        - "Unset, the hosts' variable C(sanmint_client_group)."
      type: list
      elements: str
    san:
      description:
        - "Add VALUE, an address or a name, to the server certificates."
      type: list
      elements: str
    resolve:
      description:
        - "What DNS does: with MODE off nothing, check warns about names that do not resolve, add also makes the answers IP SANs."
        - "Unset, the hosts' variable C(sanmint_resolve)."
      type: str
      choices: ["off", "check", "add"]
      default: "check"
    resolver:
      description:
        - "Ask the DNS server at HOST:PORT instead of the system's."
        - "Unset, the hosts' variable C(sanmint_resolver)."
      type: str
    discovery_srv:
      description:
        - "Etcd finds its members through the SRV records of DOMAIN."
        - "Unset, the hosts' variable C(sanmint_discovery_srv)."
      type: str
    discovery_srv_name:
      description:
        - "The SUFFIX of the SRV service name, as in etcd's flag."
        - "Unset, the hosts' variable C(sanmint_discovery_srv_name)."
      type: str
    key_type:
      description:
        - "The TYPE of keys, which replaces those of another type; unset, new keys are ecdsa-p256."
        - "Unset, the hosts' variable C(sanmint_key_type)."
      type: str
      choices: ["ecdsa-p256", "ecdsa-p384", "rsa-2048", "rsa-3072", "rsa-4096", "ed25519"]
    copy_ca_keys:
      description:
        - "Put the CAs' keys in the control-plane hosts' trees too."
        - "Unset, the hosts' variable C(sanmint_copy_ca_keys)."
      type: bool
    warn_days:
      description:
        - "Count a certificate that expires within DAYS as an error."
        - "Unset, the hosts' variable C(sanmint_warn_days)."
      type: int
      default: 30
    ca_cert:
      description:
        - "Use the CA, chain or bundle in FILE; with several CAs, give NAME=FILE."
      type: list
      elements: str
    ca_fingerprint:
      description:
        - "Stop unless the CA is there and has this SHA-256 FINGERPRINT."
        - "Unset, the hosts' variable C(sanmint_ca_fingerprint)."
      type: list
      elements: str
    drift:
      description:
        - "Also compare the directory with the play's inventory."
      type: bool
      default: true
