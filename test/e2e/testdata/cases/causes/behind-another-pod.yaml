# Ask: why subject
# Expected: The pod fits alone, but an earlier Pending pod gets the cpu, as the cluster view has it.
# Says: ^Pending: short of cpu, after the pods ahead of it in the queue
# Stop: scheduler
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: earlier},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "3"}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "3"}}}]}}
