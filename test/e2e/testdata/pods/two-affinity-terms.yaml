# Right: upstream wants one pod that matches both terms; db and cache each match one.
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {topology.kubernetes.io/zone: a}
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata:
  name: db
  labels: {app: db}
spec:
  containers:
  - {name: app, image: 'example.test/app:1'}
  nodeName: n1
---
apiVersion: v1
kind: Pod
metadata:
  name: cache
  labels: {app: cache}
spec:
  containers:
  - {name: app, image: 'example.test/app:1'}
  nodeName: n1
---
apiVersion: v1
kind: Pod
metadata:
  name: subject
  labels: {app: subject}
spec:
  containers:
  - {name: app, image: 'example.test/app:1'}
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: topology.kubernetes.io/zone
        labelSelector:
          matchLabels: {app: db}
      - topologyKey: topology.kubernetes.io/zone
        labelSelector:
          matchLabels: {app: cache}
