# Right: team=b.
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: t1}
  name: t1
spec:
  taints:
  - {effect: NoSchedule, key: maintenance, value: 'true'}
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
  terminationGracePeriodSeconds: 0
