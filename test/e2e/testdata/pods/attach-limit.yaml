# After hetznercloud/csi-driver#240.
# Right: driver disk.example.test allows 3 volumes on n1, 3 are in use, and the pod adds 1.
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
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: n1}
spec:
  drivers:
  - name: disk.example.test
    nodeID: n1
    allocatable: {count: 3}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: cloud}
provisioner: disk.example.test
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: vol-1}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: cloud
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: disk.example.test, volumeHandle: h1}
  claimRef: {namespace: default, name: data-1}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-1
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 8Gi}
  storageClassName: cloud
  volumeName: vol-1
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: vol-2}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: cloud
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: disk.example.test, volumeHandle: h2}
  claimRef: {namespace: default, name: data-2}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-2
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 8Gi}
  storageClassName: cloud
  volumeName: vol-2
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: vol-3}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: cloud
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: disk.example.test, volumeHandle: h3}
  claimRef: {namespace: default, name: data-3}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-3
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 8Gi}
  storageClassName: cloud
  volumeName: vol-3
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: vol-4}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: cloud
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: disk.example.test, volumeHandle: h4}
  claimRef: {namespace: default, name: data-4}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-4
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 8Gi}
  storageClassName: cloud
  volumeName: vol-4
status: {phase: Bound}
---
apiVersion: v1
kind: Pod
metadata: {name: db-1}
spec:
  containers:
  - name: app
    image: example.test/app:1
    resources:
      requests: {cpu: 100m, memory: 128Mi}
  nodeName: n1
  volumes:
  - name: v0
    persistentVolumeClaim: {claimName: data-1}
---
apiVersion: v1
kind: Pod
metadata: {name: db-2}
spec:
  containers:
  - name: app
    image: example.test/app:1
    resources:
      requests: {cpu: 100m, memory: 128Mi}
  nodeName: n1
  volumes:
  - name: v0
    persistentVolumeClaim: {claimName: data-2}
---
apiVersion: v1
kind: Pod
metadata: {name: db-3}
spec:
  containers:
  - name: app
    image: example.test/app:1
    resources:
      requests: {cpu: 100m, memory: 128Mi}
  nodeName: n1
  volumes:
  - name: v0
    persistentVolumeClaim: {claimName: data-3}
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
    persistentVolumeClaim: {claimName: data-4}
