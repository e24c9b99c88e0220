---
- name: Verify the certificates and put them in place
  sanmint.pki.install:
    limit: "{{ inventory_hostname }}"
    incoming: "{{ {inventory_hostname: sanmint_delivery} }}"
    dir: "{{ sanmint_dir }}"
    owner: "{{ sanmint_owner }}"
    group: "{{ sanmint_group }}"
    mode: "{{ sanmint_mode }}"
    dir_mode: "{{ sanmint_dir_mode }}"
  register: sanmint_installed

- name: Keep kubespray's links
  sanmint.pki.kubespray_links:
    dir: "{{ sanmint_dir }}"
    host: "{{ inventory_hostname }}"
    aliases: "{{ sanmint_control_plane + sanmint_former_control_plane if inventory_hostname in sanmint_control_plane else [] }}"
    cni_dirs: "{{ sanmint_cni_dirs }}"
  when: sanmint_kubespray | bool
