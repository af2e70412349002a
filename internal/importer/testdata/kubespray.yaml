all:
  vars:
    ansible_user: ops
  hosts:
    cp1: {ansible_host: 192.0.2.10, ip: 198.51.100.10}
    etcd1: {ansible_host: 192.0.2.5}
    GPU1:
      ansible_host: 192.0.2.11
      ansible_port: 2222
      node_labels: {accelerator: a100, spot: true}
    gpu2:
      ansible_host: 192.0.2.12
      ansible_ssh_private_key_file: ~/.ssh/gpu
  children:
    kube_control_plane:
      hosts:
        cp1:
    etcd:
      hosts:
        etcd1:
    kube_node:
      vars:
        node_labels: {tier: general}
      children:
        gpu:
          hosts:
            GPU1:
            gpu2:
          vars:
            node_labels: {accelerator: a100}
            node_taints: ["dedicated=gpu:NoSchedule"]
    calico_rr:
      hosts: {}
