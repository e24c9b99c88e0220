# More names for each member, beside its host name and addresses.
sanmint_sans:
  - etcd.dc1.example.com
  - "{{ inventory_hostname }}.{{ site_domain }}"
