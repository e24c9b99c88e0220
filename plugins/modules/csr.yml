---
EXAMPLES: |
  - name: Make this host's keys and requests
    sanmint.pki.csr:
      dir: /etc/ssl/etcd/ssl
      limit: "{{ inventory_hostname }}"
      ship: true
    register: requested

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
  outgoing:
    description: By host, its requests, its present certificates and its CA file. It holds no key.
    returned: with I(ship)
    type: dict

DOCUMENTATION:
  module: csr
  short_description: Make keys and certificate requests
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint csr) does, and needs no CA. A key that would replace a certified one waits in C(pending/)
      until M(sanmint.pki.install) has its certificate.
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
    rekey:
      description:
        - "Make new keys; the old ones go to the archive."
      type: bool
    prune_names:
      description:
        - "Drop the names and usages that this run does not give."
      type: bool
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
    ship:
      description:
        - "Return, as outgoing, the public files that the other side needs next."
      type: bool
    incoming:
      description:
        - "The outgoing value of an earlier task, or a list of those."
      type: raw
