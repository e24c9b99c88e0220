---
EXAMPLES: |
  - name: Examine each member
    sanmint.pki.doctor:
      config: /etc/systemd/system/etcd.service

RETURN:
  findings:
    description: Each fault, with its C(rule), C(severity), C(subject), C(message) and C(fix).
    returned: when the input could be read
    type: list
    elements: dict
  checked:
    description: What was examined.
    returned: success
    type: list
    elements: str
  skipped_checks:
    description: What could not be examined, and why.
    returned: success
    type: list
    elements: str

DOCUMENTATION:
  module: doctor
  short_description: Name the cause of an etcd TLS failure, and its fix
  author: The sanmint authors
  description:
    - >-
      Does what C(sanmint doctor) does, on the target. It changes nothing, and fails when a finding is an error.
  # go test ./modules -update writes the rest.
  options:
    config:
      description:
        - "A member's systemd unit, environment file, YAML configuration or static-pod manifest FILE; several are checked against each other."
      type: list
      elements: str
    root:
      description:
        - "DIR that holds the files copied from a member; one for all configurations, or one for each."
      type: list
      elements: str
    pid:
      description:
        - "Read the flags and environment of the running etcd with this process ID."
      type: int
    etcd_flags:
      description:
        - "Etcd's own command line, one argument each."
      type: list
      elements: str
    etcd_version:
      description:
        - "Etcd's VERSION, such as 3.5, where the process, image or endpoint does not tell."
      type: str
    endpoint:
      description:
        - "Probe the client or peer port at this URL."
      type: list
      elements: str
    cacert:
      description:
        - "The CA FILE that a client trusts, as for etcdctl."
      type: path
    cert:
      description:
        - "A client's certificate FILE, to check and to present to endpoints."
      type: path
    key:
      description:
        - "That client's key FILE."
      type: path
    log:
      description:
        - "Explain the TLS errors in this etcd, client or journal log FILE; - is standard input."
      type: list
      elements: str
    resolve:
      description:
        - "With MODE off, look up neither SRV records nor peers' names."
      type: str
      choices: ["off", "check", "add"]
      default: "check"
    resolver:
      description:
        - "Ask the DNS server at HOST:PORT instead of the system's."
      type: str
