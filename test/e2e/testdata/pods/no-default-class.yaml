# After prometheus-community/helm-charts#4946.
# Right: the claim names no StorageClass and none is the default; class block exists; the claim's Event.
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}
status:
  capacity: {cpu: '4', memory: 16Gi, pods: '110'}
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux}
status:
  capacity: {cpu: '4', memory: 16Gi, pods: '110'}
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: block}
provisioner: disk.example.test
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: metrics-data}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 8Gi}
---
apiVersion: v1
kind: Event
metadata: {name: metrics-data.failedbinding}
involvedObject: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: default, name: metrics-data}
type: Normal
reason: FailedBinding
message: no volume is available and the claim has no storage class
source: {component: persistentvolume-controller}
count: 1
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
  volumes:
  - name: v0
    persistentVolumeClaim: {claimName: metrics-data}
