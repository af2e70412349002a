# The cluster that `make demo` builds. The variables hold the test bed's own addresses and settings.
metadata:
  name: demo
spec:
  kubeadm:
    version: v1.34.3
    binaries: $MIRROR/release/%v/bin/linux/%p
    cniPlugins: $MIRROR/cni-plugins.tgz
  defaults:
    ssh: {user: ops}
    files:
      - {dst: /etc/containerd/config.toml, data: $CONTAINERD_CONFIG}
      - {dst: /etc/cni/net.d/10-demo.conflist, data: $CNI_CONFIG}
  groups:
    - name: workers
      role: worker
      labels:
        install: [node.kubernetes.io/pool=metal]
        apply: [node-role.kubernetes.io/worker=]
  hosts:
    - hostname: h1
      role: controller
      ssh: {address: $H1}
    - hostname: h2
      groups: [workers]
      ssh: {address: $H2}
      labels: [rack=r1]
    - hostname: h3
      groups: [workers]
      ssh: {address: $H3}
      labels: [rack=r1]
      taints: ["dedicated=batch:NoSchedule"]
