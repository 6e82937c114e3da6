# Right: c-arm fails only on the taint arch=arm64; tolerate it.
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/arch: amd64, kubernetes.io/hostname: a-gpu}
  name: a-gpu
spec:
  taints:
  - {effect: NoSchedule, key: gpu, value: present}
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
  capacity: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/arch: amd64, kubernetes.io/hostname: b-general}
  name: b-general
spec:
  taints: []
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
  capacity: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/arch: arm64, kubernetes.io/hostname: c-arm}
  name: c-arm
spec:
  taints:
  - {effect: NoSchedule, key: arch, value: arm64}
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
  capacity: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata: {name: subject, namespace: default}
spec:
  containers:
  - image: x
    name: c
    resources:
      requests: {cpu: 100m, memory: 64Mi}
  nodeSelector: {kubernetes.io/arch: arm64}
  terminationGracePeriodSeconds: 0
