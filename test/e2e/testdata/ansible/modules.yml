---
- name: Run the modules on the controller
  hosts: localhost
  gather_facts: false
  vars:
    etcd_cert_alt_names: ["{{ inventory_hostname }}.play.example.com"]
    work: "{{ lookup('env', 'WORK') }}"
  tasks:
    - name: Plan
      sanmint.pki.certs: {dir: "{{ work }}/all"}
      check_mode: true
      register: planned
    - name: See that check mode wrote nothing
      ansible.builtin.assert: {that: [planned is changed, "(work ~ '/all') is not exists"]}

    - name: Issue, with loose types
      sanmint.pki.certs: &certs {dir: "{{ work }}/all", days: "30", mode: 0640, resolve: off, rekey: "no", san: "a.example.com, 192.0.2.99"}
      register: issued
    - name: Issue again
      sanmint.pki.certs: *certs
      register: again
    - name: Move a member
      ansible.builtin.add_host: {name: etcd1, access_ip: 192.0.2.111}
    - name: Look for drift
      sanmint.pki.info: {dir: "{{ work }}/all", warn_days: 1}
      register: drifted
    - name: Follow the move
      sanmint.pki.certs: *certs
      diff: true
      register: moved
    - name: Look again
      sanmint.pki.info: {dir: "{{ work }}/all", warn_days: 1}
      register: settled
    - name: Check the results
      ansible.builtin.assert:
        that:
          - issued is changed and again is not changed and moved is changed
          - not drifted.healthy and settled.healthy and settled is not changed
          - moved.certificates | rejectattr('action', 'eq', 'unchanged') | map(attribute='name') | list == ['member-etcd1']

    - name: Request
      sanmint.pki.csr: {dir: "{{ work }}/split", limit: [etcd1, etcd2]}
    - name: Sign
      sanmint.pki.sign: {dir: "{{ work }}/split", profile: etcd}
      environment: {SANMINT_DAYS: 7, VAULT_TOKEN: token-in-the-environment}
    - name: Issue from a profile file beside the playbook
      sanmint.pki.certs: {dir: "{{ work }}/own", profile: profile.yml}

    - name: Write a configuration
      sanmint.pki.openssl_conf: &conf {dest: "{{ work }}/openssl.conf", mode: "0600", host: etcd2}
      register: written
    - name: Write it again
      sanmint.pki.openssl_conf: *conf
      register: rewritten
    - name: Classify
      sanmint.pki.sans: {values: [192.0.2.1, Example.COM]}
      register: classified
    - name: Examine a member that trusts another CA
      sanmint.pki.doctor:
        etcd_flags: >-
          --listen-client-urls=https://127.0.0.1:2379 --advertise-client-urls=https://127.0.0.1:2379
          --cert-file={{ work }}/all/member-etcd1.pem --key-file={{ work }}/all/member-etcd1-key.pem
          --trusted-ca-file={{ work }}/split/ca.pem
      ignore_errors: true
      register: examined
    - name: Check the results
      ansible.builtin.assert:
        that:
          - written is changed and rewritten is not changed
          - classified.names | map(attribute='type') | list == ['ip', 'dns']
          - examined is failed and 'untrusted-issuer' in examined.findings | map(attribute='rule')

    - name: Misspell an option
      sanmint.pki.certs: {dir: "{{ work }}/never", keytype: rsa-2048}
      ignore_errors: true
      register: misspelt
    - name: Meet bad values
      sanmint.pki.certs: {dir: "{{ work }}/never", etcd_group: broken}
      ignore_errors: true
      register: refused
    - name: Check the messages
      ansible.builtin.assert:
        that:
          - "'keytype' in misspelt.msg and 'key_type' in misspelt.msg"
          - "'typo: access_ip' in refused.msg and '10.0.0.256' in refused.msg"
          - "'dangling: access_ip' in refused.msg and 'undefined' in refused.msg"
          - "'locked: access_ip' in refused.msg"
          - (work ~ '/never') is not exists
