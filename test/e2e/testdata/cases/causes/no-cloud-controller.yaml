# Ask: why subject
# Expected: No cloud-controller-manager has initialized the node.
# Cause: StartupTaint
# Says: until cloud-controller-manager removes it. No pod is named like
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
