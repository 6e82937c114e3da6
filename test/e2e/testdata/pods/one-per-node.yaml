# Right: room for 2 such pods, as anti-affinity allows one a node; or no figure at all.
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: h1}
  name: h1
spec:
  taints: []
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
  capacity: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: h2}
  name: h2
spec:
  taints: []
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
  capacity: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {schedtrace.io/level: detail}
  labels: {app: x}
  name: subject
spec:
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - labelSelector:
          matchLabels: {app: x}
        topologyKey: kubernetes.io/hostname
  containers:
  - image: x
    name: c
    resources:
      requests: {cpu: 100m, memory: 64Mi}
  terminationGracePeriodSeconds: 0
