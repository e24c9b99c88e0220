---
EXAMPLES: |
  - name: Point every control-plane host's file name at this host's pair
    sanmint.pki.kubespray_links:
      dir: /etc/ssl/etcd/ssl
      host: "{{ inventory_hostname }}"
      aliases: "{{ groups['kube_control_plane'] }}"
      cni_dirs: [/etc/calico/certs]

RETURN:
  files:
    description: The paths that changed.
    returned: success
    type: list
    elements: str

DOCUMENTATION:
  module: kubespray_links
  short_description: Keep the links that kubespray reads etcd certificates through
  author: The sanmint authors
  description:
    - >-
      Every API server of a kubespray cluster opens the first control-plane host's file name. This module makes such
      names links to the host's own pair, and moves a real copy to the archive.
    - >-
      Calico and Cilium hold hard links, which keep the old file when a certificate is replaced. This module makes those
      that exist again.
  # go test ./modules -update writes the rest.
  options:
    dir:
      description:
        - "The DIR that holds the keys and certificates."
      type: path
      required: true
    host:
      description:
        - "The inventory name of this HOST."
      type: str
      required: true
    aliases:
      description:
        - "The hosts whose node-HOST.pem and key are to lead to this host's pair."
      type: list
      elements: str
    cni_dirs:
      description:
        - "The directories whose ca_cert.crt, cert.crt and key.pem, where they exist, are hard links to this host's files."
      type: list
      elements: str
