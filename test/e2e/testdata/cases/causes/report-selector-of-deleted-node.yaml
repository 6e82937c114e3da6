# Source: rook/rook#14531
# Ask: why deploy/subject
# Expected: The nodeSelector names a node that was deleted.
# Says: ^Deployment.{0,120}kubernetes.io/hostname=deleted-1, which no node meets
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 1, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {nodeSelector: {kubernetes.io/hostname: deleted-1}, containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
