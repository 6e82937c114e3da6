# Source: AliyunContainerService/gpushare-scheduler-extender#161
# Ask: why subject
# Expected: The device plugin is Pending itself, and requests 4 CPUs.
# Cause: DevicePluginFailing
# Says: gpushare-device-plugin-ds-\w+ is Pending.{0,60}Insufficient cpu
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "2", memory: 16Gi, pods: "110"}, allocatable: {cpu: "2", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: gpushare-device-plugin-ds}, spec: {selector: {matchLabels: {app: gpushare-device-plugin-ds}},
 template: {metadata: {labels: {app: gpushare-device-plugin-ds}}, spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "4"}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {limits: {aliyun.com/gpu-mem: 1}}}]}}
