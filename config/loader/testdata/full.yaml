apiVersion: nodectl/v1
kind: Cluster
metadata:
  name: prod
spec:
  kubeadm:
    version: v1.34.3
    endpoint: api.example.com:6443
    config:
      - kind: ClusterConfiguration
        networking: {podSubnet: 10.244.0.0/16}
  defaults:
    ssh: {user: ops, keyPath: ~/.ssh/id_ed25519}
  groups:
    - name: gpu
      labels: {apply: [node-role.kubernetes.io/gpu=]}
      taints: {apply: ["dedicated=gpu:NoSchedule"]}
    - name: infra
      selector: example.com/pool=infra
      labels: {apply: {example.com/node-type: infrastructure}}
  hosts:
    - role: controller+worker
      ssh: {address: 192.0.2.10}
      labels:
        install: [node.kubernetes.io/pool=metal]
        apply: [node-role.kubernetes.io/control-plane=]
        delete: [node-role.kubernetes.io/master]
    - role: worker
      groups: [gpu]
      ssh: {address: 192.0.2.11}
      installFlags: ['--labels="machine-type=train"']
      annotations: {apply: {example.com/asset: "A-1042, row 3"}}
    - hostname: edge-7
      labels: [rack=r7]
