# A highly available k0s cluster with no outside load balancer. k0s does both jobs itself.
metadata:
  name: prod
spec:
  k0s:
    version: v1.34.3+k0s.0
    config:
      spec:
        api:
          sans: [192.0.2.100]
        network:
          # Each worker reaches all controllers through a balancer of its own.
          nodeLocalLoadBalancing: {enabled: true, type: EnvoyProxy}
          # The controllers hold a virtual IP for outside clients:
          # nodectl kubeconfig --address https://192.0.2.100:6443
          controlPlaneLoadBalancing:
            enabled: true
            type: Keepalived
            keepalived:
              vrrpInstances:
                # Give each cluster on a network its own virtualRouterID.
                - {virtualIPs: [192.0.2.100/24], virtualRouterID: 51, authPass: changeme}
  defaults:
    ssh: {user: ops}
  hosts:
    # privateAddress keeps k0s from taking the virtual IP for a controller's own.
    - {role: controller, ssh: {address: 192.0.2.10}, privateAddress: 192.0.2.10}
    - {role: controller, ssh: {address: 192.0.2.11}, privateAddress: 192.0.2.11}
    - {role: controller, ssh: {address: 192.0.2.12}, privateAddress: 192.0.2.12}
    - {role: worker, ssh: {address: 192.0.2.20}}
    - {role: worker, ssh: {address: 192.0.2.21}}
