apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: a
      labels: {kubernetes.io/hostname: a, site: x}
      annotations: {owner: ops}
    spec:
      taints: [{key: gpu, effect: NoSchedule, timeAdded: null}]
    status: {capacity: {cpu: "4"}}
  - {apiVersion: v1, kind: Node, metadata: {name: b, labels: {site: x}}}
