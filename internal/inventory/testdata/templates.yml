all:
  vars:
    domain: example.com
    cidr: 10.233.0.0/18
    count: 3
    ratio: 1.50
    enabled: yes
    nothing:
    literal: !unsafe "{{ not a template }}"
    fqdn: "{{ inventory_hostname_short }}.{{ domain }}"
    names: ["{{ fqdn }}", Etcd]
    lb: {port: 6443, address: "lb.{{ domain }}"}
    alias: "{{ count }}"
    computed: "{{ count + 1 }}"
    zero: "{{ count - 3 }}"
    said_true: "{{ 'True' }}"
    said_false: "{{ 'False' }}"
    broken: "a.{{ missing }}"
    partly_broken: {good: a, bad: "{{ missing }}"}
    unsupported: "{{ lookup('env', 'HOME') }}"
    via_hostvars: "{{ hostvars.web2.ip }}"
    itself: "{{ itself_too }}"
    itself_too: "x{{ itself }}"
  children:
    web:
      hosts:
        web1.example.com: {ip: 192.0.2.1, ip6: "2001:db8::1"}
        web2: {ip: 192.0.2.2}
    db:
      hosts:
        db1: {ip: 192.0.2.3}
        192.0.2.9:
    empty:
