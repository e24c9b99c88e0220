---
EXAMPLES: |
  - name: Write the configuration for all members
    sanmint.pki.openssl_conf:
      dest: /etc/ssl/etcd/openssl.conf
      mode: "0640"

RETURN:
  text:
    description: The configuration.
    returned: success
    type: str

DOCUMENTATION:
  module: openssl_conf
  short_description: Write an openssl.conf with the inventory's names
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint conf) does. Each name is written as an IP or a DNS entry, by its value.
  # go test ./modules -update writes the rest.
  options:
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
    host:
      description:
        - "Write the configuration of this one HOST."
      type: str
    dest:
      description:
        - "Write the configuration to FILE; unset, it is only returned."
      type: path
    owner:
      description:
        - "Give the directory and its files to USER."
      type: str
    group:
      description:
        - "Give the directory and its files to GROUP."
      type: str
    mode:
      description:
        - "The octal MODE of the files; a key is never open to others, nor a CA key to its group."
      type: raw
