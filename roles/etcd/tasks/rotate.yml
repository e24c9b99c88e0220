---
- name: Take a step of the rotation on the signer # noqa: run-once[task]
  sanmint.pki.rotate:
    dir: "{{ sanmint_ca_dir }}"
    step: "{{ sanmint_rotation_step }}"
  delegate_to: "{{ sanmint_ca_host }}"
  run_once: true
  vars:
    ansible_become: "{{ sanmint_ca_become }}"
  environment: "{{ sanmint_signer_environment }}"
  register: sanmint_rotation
