# Source: kubernetes/kubernetes#122278
# Ask: why deploy/subject
# Expected: No node has the zone label, so the scheduler ignores all ScheduleAnyway constraints.
# Cause: Skew
# Says: topology.kubernetes.io/zone
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "64", memory: 16Gi, pods: "110"}, allocatable: {cpu: "64", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {capacity: {cpu: "1", memory: 16Gi, pods: "110"}, allocatable: {cpu: "1", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 3, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: subject}}},
   {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: subject}}}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
