# Ask: why subject
# Expected: No node has the resource because its device plugin does not start.
# Cause: DevicePluginFailing
# Says: nvidia-device-plugin-\w+ is not Ready
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: nvidia-device-plugin}, spec: {selector: {matchLabels: {app: nvidia-device-plugin}},
 template: {metadata: {labels: {app: nvidia-device-plugin}, annotations: {stub/ignore: "true"}},
   spec: {tolerations: [{operator: Exists}], containers: [{name: agent, image: registry.example/agent:1}]}}}}
---
# Run: kubectl patch $(kubectl get pod -l app=nvidia-device-plugin -o name) --subresource=status -p '{"status":{"containerStatuses":[{"name":"agent","image":"a","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}'
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {limits: {nvidia.com/gpu: 2}}}]}}
