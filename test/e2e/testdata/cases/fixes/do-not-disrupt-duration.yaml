# No fix deletes a pod whose do-not-disrupt annotation is a duration.
# Ask: why deploy/web --details
# Says: Add a node
# Never: Delete pod
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, pool: web}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer}
spec:
  replicas: 1
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer}, annotations: {karpenter.sh/do-not-disrupt: "4h"}}
    spec: {containers: [{name: app, image: "trainer:1", resources: {requests: {cpu: 3}}}]}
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
