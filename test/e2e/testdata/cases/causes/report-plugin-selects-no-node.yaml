# Source: NVIDIA/k8s-device-plugin#1934
# Ask: why subject
# Expected: The device plugin's DaemonSet has no pod, since no node has the label that it selects.
# Cause: DevicePluginMissing
# Says: DaemonSet default/nvidia-device-plugin
# Says: pci-10de
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, spec: {taints: [{key: nvidia.com/gpu, value: "true", effect: NoSchedule}]},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
# Wait: no
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: nvidia-device-plugin}, spec: {selector: {matchLabels: {app: nvidia-device-plugin}},
 template: {metadata: {labels: {app: nvidia-device-plugin}}, spec: {tolerations: [{operator: Exists}], nodeSelector: {feature.node.kubernetes.io/pci-10de.present: "true"},
   containers: [{name: app, image: registry.example/app:1, resources: {}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {tolerations: [{key: nvidia.com/gpu, operator: Exists}], containers: [{name: app, image: registry.example/app:1, resources: {limits: {nvidia.com/gpu: 1}}}]}}
