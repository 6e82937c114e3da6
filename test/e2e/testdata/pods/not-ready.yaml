# After projectcalico/calico#6569.
# Right: the nodes are not Ready, with the condition's message; repair the nodes.
---
apiVersion: v1
kind: Node
metadata:
  name: cp
  labels: {kubernetes.io/hostname: cp, kubernetes.io/os: linux, node-role.kubernetes.io/control-plane: ''}
spec:
  taints:
  - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
  - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
status:
  capacity: {cpu: '4', memory: 16Gi, pods: '110'}
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'False', reason: KubeletNotReady, message: the network plugin has no CNI configuration}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}
spec:
  taints:
  - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
status:
  capacity: {cpu: '4', memory: 16Gi, pods: '110'}
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'False', reason: KubeletNotReady, message: the network plugin has no CNI configuration}
---
apiVersion: v1
kind: Pod
metadata: {name: subject}
spec:
  containers:
  - name: app
    image: example.test/app:1
    resources:
      requests: {cpu: 100m, memory: 128Mi}
  tolerations:
  - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
