---
requires_ansible: ">=2.14.0"
action_groups:
  all:
    - certs
    - cli
    - csr
    - doctor
    - info
    - install
    - kubespray_links
    - openssl_conf
    - place
    - revoke
    - rotate
    - sans
    - sign
    - survey
plugin_routing:
  modules:
    certs: {action_plugin: sanmint.pki.module}
    cli: {action_plugin: sanmint.pki.module}
    csr: {action_plugin: sanmint.pki.module}
    doctor: {action_plugin: sanmint.pki.module}
    info: {action_plugin: sanmint.pki.module}
    install: {action_plugin: sanmint.pki.module}
    kubespray_links: {action_plugin: sanmint.pki.module}
    openssl_conf: {action_plugin: sanmint.pki.module}
    place: {action_plugin: sanmint.pki.module}
    revoke: {action_plugin: sanmint.pki.module}
    rotate: {action_plugin: sanmint.pki.module}
    sans: {action_plugin: sanmint.pki.module}
    sign: {action_plugin: sanmint.pki.module}
    survey: {action_plugin: sanmint.pki.module}
