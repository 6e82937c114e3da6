# All 4 pods fit: admission adds the toleration for nvidia.com/gpu, as the 2 running pods show. After a real scale, 4 pods
# run.
# Server: --enable-admission-plugins=ExtendedResourceToleration
# Ask: what-if scale deployment/inference --replicas 4
# Exit: 0
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1}}
spec: {taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110, nvidia.com/gpu: 2}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2, labels: {kubernetes.io/hostname: gpu-2}}
spec: {taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110, nvidia.com/gpu: 2}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec:
  replicas: 2
  selector: {matchLabels: {app: inference}}
  template:
    metadata: {labels: {app: inference}}
    spec: {containers: [{name: app, image: "inference:1", resources: {limits: {nvidia.com/gpu: 1}}}]}
