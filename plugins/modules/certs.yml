---
EXAMPLES: |
  - name: Make every etcd certificate on the first member
    sanmint.pki.certs:
      dir: /etc/ssl/etcd/ssl
    run_once: true
    delegate_to: "{{ groups['etcd'][0] }}"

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
  module: certs
  short_description: Make a CA, keys and certificates for the play's inventory
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint issue) does, in one directory on the target. It creates what is missing, renews what is due,
      and writes nothing otherwise.
    - >-
      Every host's key is made on the target. For keys that never leave their own hosts, use the role
      C(sanmint.pki.etcd).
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
    days:
      description:
        - "The lifetime, in DAYS, of the certificates that this run signs; unset, that of those already there, or 365."
        - "Unset, the hosts' variable C(sanmint_days)."
      type: int
    ca_days:
      description:
        - "The lifetime, in DAYS, of a new CA; unset, 3650 or the leaves' if that is longer."
        - "Unset, the hosts' variable C(sanmint_ca_days)."
      type: int
    copy_ca_keys:
      description:
        - "Put the CAs' keys in the control-plane hosts' trees too."
        - "Unset, the hosts' variable C(sanmint_copy_ca_keys)."
      type: bool
    rekey:
      description:
        - "Make new keys; the old ones go to the archive."
      type: bool
    ca_cert:
      description:
        - "Use the CA, chain or bundle in FILE; with several CAs, give NAME=FILE."
        - "Unset, the hosts' variable C(sanmint_ca_cert)."
      type: list
      elements: str
    ca_fingerprint:
      description:
        - "Stop unless the CA is there and has this SHA-256 FINGERPRINT."
        - "Unset, the hosts' variable C(sanmint_ca_fingerprint)."
      type: list
      elements: str
    ca_key:
      description:
        - "Sign with the key in FILE, which is never copied; with several CAs, give NAME=FILE."
        - "Unset, the hosts' variable C(sanmint_ca_key)."
      type: list
      elements: str
    ca_passphrase_file:
      description:
        - "Read an encrypted CA key's passphrase from FILE; else from SANMINT_CA_PASSPHRASE, or a prompt."
        - "Unset, the hosts' variable C(sanmint_ca_passphrase_file)."
      type: path
    signer:
      description:
        - "Sign through the plugin sanmint-signer-NAME, such as vault or pkcs11; for one of several CAs, give CA=NAME."
        - "Unset, the hosts' variable C(sanmint_signer)."
      type: list
      elements: str
    signer_option:
      description:
        - "Configure the signer with KEY=VALUE; for one of several CAs, give CA=KEY=VALUE."
        - "Unset, the hosts' variable C(sanmint_signer_option)."
      type: list
      elements: str
    signer_sha256:
      description:
        - "Run the signer only if its file has this CHECKSUM."
        - "Unset, the hosts' variable C(sanmint_signer_sha256)."
      type: list
      elements: str
    signer_timeout:
      description:
        - "Give up on a signer that does not answer within SECONDS."
        - "Unset, the hosts' variable C(sanmint_signer_timeout)."
      type: int
    prune_names:
      description:
        - "Drop the names and usages that this run does not give."
      type: bool
    prune_hosts:
      description:
        - "Move departed hosts' files to the archive."
      type: bool
    revoke:
      description:
        - "With I(prune_hosts): also revoke their certificates."
      type: bool
    force:
      description:
        - "Prune a member, or over a quarter of the hosts."
      type: bool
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
    gitignore:
      description:
        - "Give the directory a .gitignore that keeps all of it out of Git."
      type: bool
