# The commands name the context, and fix the StatefulSet in its cluster while another context is current.
# Ask: why db-0 --details --context local
# Says: kubectl patch statefulset/db .*--context=local .* && kubectl delete pod/db-0 .*--context=local
# Binds: db-0
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, pool: batch}}
spec: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {pool: batch}
      containers: [{name: app, image: "db:1", resources: {requests: {cpu: 1}}}]
