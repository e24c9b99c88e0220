# A dual-stack cluster with etcd on hosts of its own.
all:
  children:
    etcd:
      hosts:
        etcd1:
          ip: 192.0.2.11
          ip6: "2001:db8::11"
        etcd2:
          ip: 192.0.2.12
          ip6: "2001:db8::12"
        etcd3:
          ip: 192.0.2.13
          ip6: "2001:db8::13"
    k8s_cluster:
      children:
        kube_control_plane:
          hosts:
            control1:
              ip: 192.0.2.21
              ip6: "2001:db8::21"
            control2:
              ip: 192.0.2.22
              ip6: "2001:db8::22"
        kube_node:
          hosts:
            worker1:
              ip: 192.0.2.31
              ip6: "2001:db8::31"
            worker2:
              ip: 192.0.2.32
              ip6: "2001:db8::32"
