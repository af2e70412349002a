# Three controllers behind a load balancer and two workers, from hosts that have only sshd.
metadata:
  name: prod
spec:
  kubeadm:
    version: v1.34.3
    endpoint: api.example.com:6443
    config:
      - kind: ClusterConfiguration
        networking: {podSubnet: 10.244.0.0/16}
  # manifests: [cni.yaml]
  defaults:
    ssh:
      user: ops
      bastion: {address: bastion.example.com}
  groups:
    - name: workers
      role: worker
      installFlags: [--max-pods=200]
      labels: [node-role.kubernetes.io/worker=]
  hosts:
    - {role: controller, ssh: {address: 192.0.2.10}}
    - {role: controller, ssh: {address: 192.0.2.11}}
    - {role: controller, ssh: {address: 192.0.2.12}}
    - {groups: [workers], ssh: {address: 192.0.2.20}, labels: [rack=r1]}
    - {groups: [workers], ssh: {address: 192.0.2.21}, labels: [rack=r2]}
