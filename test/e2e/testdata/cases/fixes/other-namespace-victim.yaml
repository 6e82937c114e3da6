# No fix deletes the only replica of another namespace's database, whose data is in an emptyDir.
# Ask: why deploy/web --details
# Says: Add a node
# Never: Delete pod
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, pool: web}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: payments}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: postgres, namespace: payments}
spec:
  replicas: 1
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      volumes: [{name: data, emptyDir: {}}]
      containers: [{name: app, image: "postgres:17", resources: {requests: {cpu: 3}}, volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data}]}]
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
status: {capacity: {cpu: 8, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: web}
      containers: [{name: app, image: "web:1", resources: {requests: {cpu: 3}}}]
