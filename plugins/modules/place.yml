---
EXAMPLES: |
  - name: Fill /etc/kubernetes
    sanmint.pki.place:
      src: "{{ inventory_dir }}/.pki/kubernetes"
      profile: kubernetes
      host: "{{ inventory_hostname }}"
      dir: /etc/kubernetes

RETURN:
  files:
    description: The paths that changed.
    returned: success
    type: list
    elements: str

DOCUMENTATION:
  module: place
  short_description: Copy a host's tree of keys and certificates from the controller
  author: The sanmint authors
  description:
    - >-
      Puts C(hosts/HOST) of a directory that M(sanmint.pki.certs) filled into I(dir), in one step. The keys travel in
      the module's input, and appear in no result or log.
    - >-
      It stops if the host has a CA or a service-account key that the controller lacks, or if another tool's certificate
      would lose a name. Replaced files go to C(archive/).
  # go test ./modules -update writes the rest.
  options:
    src:
      description:
        - "The DIR on the controller that certs filled."
      type: path
      required: true
    host:
      description:
        - "The HOST whose tree, hosts/HOST in src, is placed."
      type: str
      required: true
    dir:
      description:
        - "The DIR that holds the keys and certificates."
        - "Unset, the hosts' variable C(sanmint_dir)."
      type: path
    profile:
      description:
        - "The certificates to make: PROFILE is etcd, hosts, kubernetes or a file."
        - "Unset, the hosts' variable C(sanmint_profile)."
      type: str
      default: "etcd"
    limit:
      description:
        - "Touch only the hosts that match Ansible's PATTERN."
        - "Unset, the play's C(--limit)."
      type: str
    verify_only:
      description:
        - "Send and write no key; only fail if the host has a CA or a service-account key that src lacks."
      type: bool
    prune_names:
      description:
        - "Drop the names and usages that this run does not give."
      type: bool
    owner:
      description:
        - "Give the directory and its files to USER."
      type: str
    group:
      description:
        - "Give the directory and its files to GROUP."
      type: str
    dir_mode:
      description:
        - "The octal MODE of the directory; unset, a new one is 0700."
      type: raw
