---
EXAMPLES: |
  - name: Install this host's certificates
    sanmint.pki.install:
      dir: /etc/ssl/etcd/ssl
      limit: "{{ inventory_hostname }}"
      incoming: "{{ signed.outgoing }}"

RETURN:
  certificates:
    description: Each certificate, with its C(name), C(host), C(file), C(action), C(reasons), C(not_after), and the names C(gained), C(lost) and C(kept).
    returned: success
    type: list
    elements: dict
  authorities:
    description: Each trusted CA, with its C(file), C(action), C(subject), C(fingerprint), C(not_after) and the step of its C(rotation).
    returned: success
    type: list
    elements: dict
  files:
    description: The other files that changed, each with its C(file) and C(action).
    returned: success
    type: list
    elements: dict
  next_steps:
    description: What is left for the operator to do.
    returned: success
    type: list
    elements: str

DOCUMENTATION:
  module: install
  short_description: Verify signed certificates and put them in place
  author: The sanmint authors
  description:
    - >-
      Checks each certificate in I(incoming) against its key, the CA and the inventory, then stores it with the CA file
      and the revocation list.
    - >-
      A key that waited in C(pending/) replaces the live one together with its certificate.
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
    dir_mode:
      description:
        - "The octal MODE of the directory; unset, a new one is 0700."
      type: raw
    incoming:
      description:
        - "The outgoing value of an earlier task, or a list of those."
      type: raw
