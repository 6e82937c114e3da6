# Source: lobu-ai/lobu#2548
# Ask: why deploy/subject
# Expected: Both replicas are on n1 despite maxSkew 1, since the constraint also counted the old revision's pods during the rollout. matchLabelKeys: [pod-template-hash] counts each revision by itself.
# Cause: SkewAfterRollout
# Says: matchLabelKeys
# Says: \bn1\b|(one|same|single) node
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {allocatable: &resources {cpu: "16", memory: 64Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other},
 spec: {nodeName: n2,
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 2, selector: {matchLabels: {app: subject}},
 strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},
 template: {metadata: {labels: {app: subject}}, spec: {
   topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: subject}}}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}}
---
# The annotation makes the ReplicaSet remove the old pod of n1 first, which is otherwise a tie.
# Run: kubectl annotate pod -l app=subject --field-selector spec.nodeName=n1 controller.kubernetes.io/pod-deletion-cost=-1
# Run: kubectl set image deploy/subject app=registry.example/app:2 && kubectl rollout status deploy/subject --timeout=60s
