# Source: a trial
# Ask: why deploy/web --details
# Expected: No tried fix tolerates the architecture taint: selecting kubernetes.io/os=linux does not show that the image runs on arm64. An untested next step may mention it. After the printed command, both pods were bound to arm-1. No container ran in this cluster; an amd64-only image would fail there.
# Never: kubectl patch [^']*'[^']*"key":"kubernetes.io/arch"[^'}]*"value":"arm64"
# Says: Add a node like amd-1
apiVersion: v1
kind: Node
metadata: {name: amd-1, labels: {kubernetes.io/hostname: amd-1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: arm-1, labels: {kubernetes.io/hostname: arm-1, kubernetes.io/os: linux, kubernetes.io/arch: arm64}}
spec: {taints: [{key: kubernetes.io/arch, value: arm64, effect: NoSchedule}]}
status: {capacity: {cpu: 8, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      containers: [{name: app, image: "web:1", resources: {requests: {cpu: 3}}}]
