# Nodes that EKS, kops or an autoscaler creates. There are no hosts and no SSH:
# groups select their Nodes, and the kubeconfig finds the cluster.
metadata:
  name: platform
spec:
  options: {prune: true}
  groups:
    - name: infra
      selector: eks.amazonaws.com/nodegroup=infra
      labels: [node-role.kubernetes.io/infra=]
    - name: batch
      nodes: ["batch-*"]
      allowEmpty: true # It scales to zero.
      taints: ["dedicated=batch:NoSchedule"]
