# Source: kubernetes/kubernetes#131343
# Ask: why deploy/subject
# Expected: Only one node has the topologyKey, so there is one domain and no skew. minDomains would require another.
# Cause: Skew
# Says: minDomains
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {priority: spot, kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 2, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: priority, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: subject}}}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
