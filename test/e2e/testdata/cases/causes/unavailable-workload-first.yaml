# Ask: why -A
# Expected: A workload with no Ready pod precedes a larger group.
# Says: Pending in the cluster, for 2 causes. \[no Ready pod\] 1 pod is short of memory
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "3"}}}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: prometheus}, spec: {replicas: 1, selector: {matchLabels: {app: prometheus}},
 template: {metadata: {labels: {app: prometheus}}, spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {memory: 64Gi}}}]}}}}
