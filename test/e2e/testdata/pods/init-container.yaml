# After bluek8s/kubedirector#125.
# Right: the 2 CPUs are init container prepare's, more than any node has; the nodes are empty, not fragmented.
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}
status:
  capacity: {cpu: '1', memory: 16Gi, pods: '110'}
  allocatable: {cpu: '1', memory: 16Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux}
status:
  capacity: {cpu: '1', memory: 16Gi, pods: '110'}
  allocatable: {cpu: '1', memory: 16Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Pod
metadata: {name: subject}
spec:
  containers:
  - name: app
    image: example.test/app:1
    resources:
      requests: {cpu: 250m, memory: 256Mi}
  initContainers:
  - name: prepare
    image: example.test/app:1
    resources:
      requests: {cpu: '2', memory: 256Mi}
