# Ask: why subject
# Expected: The node is NotReady because its CNI pod does not start.
# Cause: NetworkPluginNotReady
# Says: aws-node-\w+ is not Ready
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady"}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: aws-node}, spec: {selector: {matchLabels: {app: aws-node}},
 template: {metadata: {labels: {app: aws-node}, annotations: {stub/ignore: "true"}},
   spec: {tolerations: [{operator: Exists}], containers: [{name: agent, image: registry.example/agent:1}]}}}}
---
# Run: kubectl patch $(kubectl get pod -l app=aws-node -o name) --subresource=status -p '{"status":{"containerStatuses":[{"name":"agent","image":"a","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}'
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
