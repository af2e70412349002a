apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: eu-west-1}
nodeGroups:
  - name: batch
    desiredCapacity: 0
    labels: {tier: batch, spot: true}
    taints: {batch: "yes:NoSchedule", slow: ":PreferNoSchedule", bare: NoExecute}
managedNodeGroups:
  - name: web
    minSize: 2
    labels: {release: "1.10"}
    taints:
      - {key: public, value: "true", effect: NoSchedule}
