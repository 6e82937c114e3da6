# The drain does not finish: n1 is not Ready, so no kubelet completes db-0's termination, and the StatefulSet does not
# recreate it. A real drain times out, with db-0 Terminating on n1 and no pod on n2.
# Ask: what-if drain n1
# Says: ready|unreachable|kubelet|terminat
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
    spec: {containers: [{name: app, image: "db:1", resources: {requests: {cpu: 1}}}]}
---
# Run: kubectl wait --for=condition=Ready pod/db-0 --timeout=30s && kubectl annotate pod db-0 stub/ignore=true
# Run: kubectl patch node n1 --subresource=status -p '{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"NodeStatusUnknown"}]}}'
# Run: kubectl taint node n1 node.kubernetes.io/unreachable:NoSchedule
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
