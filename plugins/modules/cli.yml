---
EXAMPLES: |
  - name: Put sanmint on PATH
    sanmint.pki.cli:
    become: true

RETURN:
  files:
    description: The paths that changed.
    returned: success
    type: list
    elements: str

DOCUMENTATION:
  module: cli
  short_description: Install the sanmint command on a host
  author: The sanmint authors
  description:
    - >-
      Copies the binary that runs the modules, so that it crosses the network only once.
  # go test ./modules -update writes the rest.
  options:
    dest:
      description:
        - "The FILE that the program becomes."
      type: path
      default: "/usr/local/bin/sanmint"
