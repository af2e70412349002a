# A k0sctl file is a nodectl file. Only `labels` is new here.
apiVersion: k0sctl.k0sproject.io/v1beta1
kind: Cluster
metadata:
  name: edge
spec:
  k0s:
    version: v1.34.3+k0s.0
  hosts:
    - role: controller
      ssh: {address: 192.0.2.10, user: root}
    - role: worker
      ssh: {address: 192.0.2.11, user: root}
      installFlags: ['--labels="machine-type=train"']
      labels:
        apply: [node-role.kubernetes.io/worker=]
