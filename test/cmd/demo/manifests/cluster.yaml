apiVersion: v1
kind: Node
metadata: {name: general-1, labels: {kubernetes.io/hostname: general-1, pool: general, topology.kubernetes.io/zone: a}}
status: {capacity: {cpu: 16, memory: 32Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: general-2, labels: {kubernetes.io/hostname: general-2, pool: general, topology.kubernetes.io/zone: b}}
status: {capacity: {cpu: 16, memory: 32Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: general-3, labels: {kubernetes.io/hostname: general-3, pool: general, topology.kubernetes.io/zone: c}}
status: {capacity: {cpu: 16, memory: 32Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: batch-1, labels: {kubernetes.io/hostname: batch-1, pool: batch, topology.kubernetes.io/zone: a}}
status: {capacity: {cpu: 2, memory: 4Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: batch-2, labels: {kubernetes.io/hostname: batch-2, pool: batch, topology.kubernetes.io/zone: b}}
status: {capacity: {cpu: 2, memory: 4Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1, pool: gpu, topology.kubernetes.io/zone: a}}
spec: {taints: [{key: dedicated, effect: NoSchedule}]}
status: {capacity: {cpu: 8, memory: 64Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: default, name: queue}
spec:
  nodeName: general-1
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: example.invalid/app:1, resources: {limits: {cpu: 6, memory: 10Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: default, name: cache}
spec:
  nodeName: general-2
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: example.invalid/app:1, resources: {limits: {cpu: 2, memory: 5Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: default, name: search}
spec:
  nodeName: general-3
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: example.invalid/app:1, resources: {limits: {cpu: 3, memory: 6Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: default, name: notebook}
spec:
  nodeName: gpu-1
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: example.invalid/app:1, resources: {limits: {cpu: 4}}}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
