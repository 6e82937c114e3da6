# Source: TEAMSchools/teamster#5187
# Ask: why subject --query-url http://127.0.0.1:1
# Expected: The pod was preempted by run-1 (priority 1000), whose required anti-affinity to app=server excluded it from n1; the node had room for both. The Event and run-1 tell this without a trace, so an unreachable backend is only a note.
# Cause: PreemptorRejected
# Says: run-1
# Says: anti-?affinity
# Says: traces were left out
# Exit: 0
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: runs}, value: 1000}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject, labels: {app: server}},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: run-1},
 spec: {priorityClassName: runs,
   affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: server}}}]}},
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
# Run: kubectl wait pod/run-1 --for=condition=Ready --timeout=30s
