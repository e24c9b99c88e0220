---
EXAMPLES: |
  - name: Revoke a lost machine's certificates
    sanmint.pki.revoke:
      dir: "{{ inventory_dir }}/.pki/etcd"
      targets: [worker7]
    run_once: true
    delegate_to: localhost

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
  module: revoke
  short_description: Revoke a host's certificates
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint revoke) does, in the directory where the CA lives. The role C(sanmint.pki.etcd) then hands out
      the list, and replaces the keys of a host that is still wanted.
  # go test ./modules -update writes the rest.
  options:
    dir:
      description:
        - "The DIR that holds the keys and certificates."
        - "Unset, the hosts' variable C(sanmint_dir)."
      type: path
    vault_password_file:
      description:
        - "Open Ansible Vault data, a vaulted CA key included, with the password in FILE."
      type: path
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
    targets:
      description:
        - "The hosts, or the certificate files, to revoke."
      type: list
      elements: str
      required: true
