apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
  labels: {kops.k8s.io/cluster: prod.example.com, not-a-node-label: x}
spec:
  role: Node
  minSize: 3
  cloudLabels: {team: billing}
  kubelet:
    nodeLabels: {tier: kubelet, release: 1.10}
  nodeLabels: {tier: group}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes-big
spec:
  role: Node
  minSize: 0
  nodeLabels:
    nodetype: highmem
    kubernetes.io/os: linux
  taints: ["highmem:NoSchedule", "a=:NoExecute"]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: bastions
spec:
  role: Bastion
---
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: prod.example.com
spec:
  kubelet:
    nodeLabels: {tier: cluster}
    taints: ["site=a:PreferNoSchedule"]
