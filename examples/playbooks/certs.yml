---
# ansible-playbook -i ../inventory/ec2.ini certs.yml
- name: Make every certificate in one directory on the controller
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make the CA, the keys and the certificates
      sanmint.pki.certs:
        dir: "{{ pki_dir | default('pki') }}"
        gitignore: true
