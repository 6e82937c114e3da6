# Source: a trial
# Ask: why deploy/web --details
# Expected: No fix moves the pod from the pool that it selects to a pool dedicated to another workload; add a node to pool general. After the printed command, both pods of web ran on db-1.
# Never: kubectl patch [^']*'[^']*"key":"dedicated"
# Says: Add a node like general-1 of pool general
apiVersion: v1
kind: Node
metadata: {name: general-1, labels: {kubernetes.io/hostname: general-1, pool: general}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: db-1, labels: {kubernetes.io/hostname: db-1, pool: postgres}}
spec: {taints: [{key: dedicated, value: postgres, effect: NoSchedule}]}
status: {capacity: {cpu: 16, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: general}
      containers: [{name: app, image: "web:1", resources: {requests: {cpu: 3}}}]
