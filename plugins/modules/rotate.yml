---
EXAMPLES: |
  - name: Trust a new CA beside the old one
    sanmint.pki.rotate:
      dir: "{{ inventory_dir }}/.pki/etcd"
      step: start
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
  module: rotate
  short_description: Take one step of a CA's rotation
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint ca rotate) does, in the directory where the CA lives. The CA options describe the new CA.
    - >-
      The playbook C(sanmint.pki.rotate_ca) takes a cluster through all the steps.
  # go test ./modules -update writes the rest.
  options:
    dir:
      description:
        - "The DIR that holds the keys and certificates."
        - "Unset, the hosts' variable C(sanmint_dir)."
      type: path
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
    step:
      description:
        - "The STEP to take."
      type: str
      choices: ["start", "switch", "finish", "status"]
      required: true
    ca:
      description:
        - "The NAME of the CA, where the directory has several."
      type: str
