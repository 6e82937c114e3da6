# Source: kubernetes/kubernetes#71466
# Ask: why subject
# Expected: The node is NotReady because its calico-node pod is not scheduled.
# Cause: NetworkPluginNotReady
# Says: calico-node-\w+ is Pending
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: "runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady"}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node}, spec: {selector: {matchLabels: {app: calico-node}},
 template: {metadata: {labels: {app: calico-node}}, spec: {tolerations: [{operator: Exists}], containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "5"}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
