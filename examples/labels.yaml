# Labels for a cluster that is running already. With neither spec.kubeadm nor
# spec.k0s, nodectl installs nothing.
metadata:
  name: prod
spec:
  defaults:
    ssh: {user: ops}
  groups:
    - name: gpu
      labels: [node-role.kubernetes.io/gpu=]
      taints: ["dedicated=gpu:NoSchedule"]
  hosts:
    - role: controller # The API is reached through this host.
      ssh: {address: 192.0.2.10}
    - ssh: {address: 192.0.2.11}
      groups: [gpu]
      labels:
        install: [node.kubernetes.io/pool=metal]
        apply: [rack=r7, topology.kubernetes.io/zone=a]
        delete: [example.com/retired]
      annotations: {example.com/asset: "A-1042, row 3"}
