# Runs `nodectl watch` in the cluster. See docs/watch.md.
apiVersion: v1
kind: Namespace
metadata:
  name: nodectl
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nodectl, namespace: nodectl}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodectl}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # To tell which label changes would remove DaemonSet pods. Not needed with --yes.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodectl}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodectl}
subjects: [{kind: ServiceAccount, name: nodectl, namespace: nodectl}]
---
# Created here, so that the watcher needs no right to create Leases.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: nodectl, namespace: nodectl}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodectl, namespace: nodectl}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodectl]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodectl, namespace: nodectl}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodectl}
subjects: [{kind: ServiceAccount, name: nodectl, namespace: nodectl}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nodectl, namespace: nodectl}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: nodectl}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodectl}
    spec:
      serviceAccountName: nodectl
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nodectl}
      containers:
        - name: nodectl
          image: registry.example.com/nodectl:latest # Build the Dockerfile, and push it to your own.
          args: [watch, --config=/etc/nodectl/cluster.yaml, --in-cluster, --lease=nodectl/nodectl, "--listen=:8080"]
          ports: [{name: metrics, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: file, mountPath: /etc/nodectl, readOnly: true}]
      volumes: [{name: file, configMap: {name: nodectl}}]
