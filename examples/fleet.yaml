# A dual-stack cluster in two racks, with no outside load balancer.
metadata:
  name: metal
spec:
  kubeadm:
    version: v1.34.3
    virtualIP: 192.0.2.100 # or localBalancer: true, which needs no free address
    config:
      - kind: ClusterConfiguration
        networking:
          serviceSubnet: "10.96.0.0/12,fd00:96::/112"
          podSubnet: "10.244.0.0/16,fd00:244::/56"
  # manifests:
  #   - network.yaml
  #   - {url: "https://example.com/add-on.yaml", sha256: ITS_CHECKSUM}
  options:
    rollout: {by: rack} # upgrades and reboots finish one rack before the next
  defaults:
    role: worker
    ssh: {user: ops}
    registries:
      docker.io: {mirrors: [https://mirror.example.com]}
    # images: [bundles/*.tar] # for hosts that reach no registry
    files:
      - dst: /etc/systemd/journald.conf.d/size.conf
        data: "[Journal]\nSystemMaxUse=1G\n"
        restart: systemd-journald
  groups:
    - name: rack-1
      noLabel: true # its hosts don't get the label group.nodectl/rack-1
      labels: [rack=r1]
    - name: rack-2
      noLabel: true
      labels: [rack=r2]
  hosts:
    - {role: controller, ssh: {address: 192.0.2.10}}
    - {role: controller, ssh: {address: 192.0.2.11}}
    - {role: controller, ssh: {address: 192.0.2.12}}
    - groups: [rack-1]
      ssh: {address: 192.0.2.20}
    - groups: [rack-2]
      ssh: {address: 198.51.100.21}
      privateAddress: [192.0.2.21, "2001:db8::21"]
    - groups: [rack-2]
      ssh: {address: 192.0.2.22}
      maintenance: true # stays drained, and may be off, until this line goes
