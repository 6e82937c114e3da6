# Ask: why subject
# Expected: One of two GPUs is in capacity and not in allocatable.
# Cause: DevicesUnhealthy
# Says: 1 of the 2 nvidia.com/gpu of n1 are unhealthy
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", nvidia.com/gpu: "2"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", nvidia.com/gpu: "1"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {limits: {nvidia.com/gpu: 2}}}]}}
