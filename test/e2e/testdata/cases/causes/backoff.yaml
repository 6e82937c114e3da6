# Ask: why subject
# Expected: The pod was rejected and fits now. The answer gives the time of the retry.
# Cause: Backoff
# Says: retries within 10s
# Stop: scheduler
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
# Run: kubectl patch pod subject --subresource=status -p '{"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable","message":"0/1 nodes are available: 1 Insufficient cpu."}]}}'
