# Ask: what-if drain n1
# Expected: Only the evicted pod is replaced. The Job controller knows the others by an annotation, which the loader must keep.
# Says: the evicted pod finds another node
# Exit: 0
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 1, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
status: {capacity: {cpu: 2, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 1
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: "shard:1", resources: {requests: {cpu: 1}}}]}}
---
apiVersion: v1
kind: Node
metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}
status: {capacity: {cpu: 1, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
