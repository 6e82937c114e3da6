# Source: a trial
# Ask: why deploy/web --details
# Expected: A fix that makes a new revision is tried to the end of its rollout: it also changes the strategy, says that the rollout would stall, or is not offered. After the printed command, 1 new pod ran on n3, and the next stayed Pending behind the 2 old pods (maxUnavailable 25% of 3 rounds down to 0).
# Never: kubectl patch
# Says: Tolerate the taint workload=batch:NoSchedule.*reserved for another workload
# Completes: deployment/web
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}
spec: {taints: [{key: workload, value: batch, effect: NoSchedule}]}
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
    spec:
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}
      containers: [{name: app, image: "web:1", resources: {requests: {cpu: 1}}}]
