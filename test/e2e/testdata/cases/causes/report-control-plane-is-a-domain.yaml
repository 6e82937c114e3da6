# Source: kubernetes/kubernetes#97687
# Ask: why deploy/subject
# Expected: The tainted control plane node counts as an empty domain.
# Cause: TaintedDomain
# Says: nodeTaintsPolicy
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: control, labels: {kubernetes.io/hostname: control}}, spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 3, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: subject}}}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
