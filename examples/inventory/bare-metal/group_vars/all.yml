site_domain: dc1.example.com
ipv6_stack: true

# The address in front of the API servers.
apiserver_loadbalancer_domain_name: api.dc1.example.com
loadbalancer_apiserver:
  address: 192.0.2.100
  port: 6443
