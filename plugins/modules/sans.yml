---
EXAMPLES: |
  - name: List the members' names
    sanmint.pki.sans:
      resolve: "off"
    run_once: true
    delegate_to: localhost
    register: listed

RETURN:
  names:
    description: Each name, with its C(input), C(type), C(value), C(host), C(variable) and the C(addresses) that DNS gave.
    returned: success
    type: list
    elements: dict

DOCUMENTATION:
  module: sans
  short_description: Classify addresses as IP or DNS names
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint sans) does, for the given values or for each host's addresses. It changes nothing.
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
    values:
      description:
        - "Classify these addresses and names instead of the inventory's."
      type: list
      elements: str
