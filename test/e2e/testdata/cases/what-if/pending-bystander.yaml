# All 3 pods fit. The rolling update frees 1 CPU at a time, so the unrelated pod, which requests 3, never fits. After a
# real apply, the rollout completes and report stays Pending.
# Ask: what-if apply -f $INPUT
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
apiVersion: v1
kind: Pod
metadata: {name: report}
spec: {containers: [{name: app, image: "report:1", resources: {requests: {cpu: 3}}}]}
# Input
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:2", resources: {requests: {cpu: 1}}}]}
