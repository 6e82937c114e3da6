# Ask: why subject
# Expected: The pod is nominated and its victims are deleted, but the scheduler has not retried it.
# Cause: RetryAfterPreemption
# Says: ^Pending: waiting for a retry after a preemption.{0,200}race
# Stop: scheduler
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
# Run: kubectl patch pod subject --subresource=status -p '{"status":{"nominatedNodeName":"n1","conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable","message":"0/1 nodes are available: 1 Insufficient cpu."}]}}'
