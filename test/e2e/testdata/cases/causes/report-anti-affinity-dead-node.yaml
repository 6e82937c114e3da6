# Source: rancher/server-chart#22
# Ask: why deploy/subject
# Expected: One replica fits each node, and n2 is unreachable, so the replacement has no node.
# Cause: TerminatingOnNotReadyNode
# Says: ^Deployment.{0,250}anti-affinity
# Says: ^Deployment.{0,300}(NotReady|unreachable)
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 2, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: subject}}}]}},
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
---
# Run: kubectl annotate pod -l app=subject --field-selector spec.nodeName=n2 stub/ignore=true
# Run: kubectl patch node n2 --subresource=status -p '{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"NodeStatusUnknown"}]}}'
# Run: kubectl taint node n2 node.kubernetes.io/unreachable:NoSchedule
# Run: kubectl delete pod -l app=subject --field-selector spec.nodeName=n2 --wait=false
# Pending: subject
