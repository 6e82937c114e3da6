# No new pod is needed: the input has the Deployment, its ReplicaSet and its 3 running pods, which are the same 3 pods.
# After a real apply, those 3 still run and there is no other.
# Ask: what-if apply -f $INPUT
# Never: \b[69] (running )?pods
# Exit: 0
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1", resources: {requests: {cpu: 1}}}]}
---
# Run: kubectl rollout status deployment/web --timeout=30s && kubectl get all -o yaml > $INPUT
