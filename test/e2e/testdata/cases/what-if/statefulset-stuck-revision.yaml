# db-0 must be deleted by hand: with OrderedReady the controller does not replace a pod that is not Ready. After a real
# apply, db-0 stays Pending and still requests 40 CPU. Once deleted, it is recreated and runs.
# Ask: what-if apply -f $INPUT
# Says: \bdb\b
# Exit: 8
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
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
    spec: {containers: [{name: app, image: "db:1", resources: {requests: {cpu: 40}}}]}
# Input
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: "db:1", resources: {requests: {cpu: 1}}}]}
