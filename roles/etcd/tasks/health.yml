---
- name: Wait until the member is healthy
  ansible.builtin.uri:
    url: "{{ sanmint_health_url }}"
    client_cert: "{{ sanmint_dir }}/admin-{{ inventory_hostname }}.pem"
    client_key: "{{ sanmint_dir }}/admin-{{ inventory_hostname }}-key.pem"
    validate_certs: false # the host asks itself, and new Pythons refuse a CA of kubespray's
    use_proxy: false
  register: sanmint_health
  until: sanmint_health.status | default(0) == 200
  retries: "{{ sanmint_health_retries }}"
  delay: 1
  check_mode: false
