# Right: the volume is in a zone with no node, so no amount of CPU helps.
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: us-east-1a}
  name: n1
spec:
  taints: []
status:
  allocatable: {cpu: '4', memory: 8Gi, pods: '110'}
  capacity: {cpu: '4', memory: 8Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata: {name: filler, namespace: default}
spec:
  containers:
  - image: x
    name: c
    resources:
      requests: {cpu: '2', memory: 64Mi}
  nodeName: n1
  terminationGracePeriodSeconds: 0
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-r}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  claimRef: {name: zonal, namespace: default}
  csi: {driver: disk.example.test, volumeHandle: z}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - key: topology.kubernetes.io/zone
          operator: In
          values: [us-east-1d]
  storageClassName: gp3
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
  name: zonal
  namespace: default
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
  storageClassName: gp3
  volumeName: pv-r
---
apiVersion: v1
kind: Pod
metadata: {name: subject, namespace: default}
spec:
  containers:
  - image: x
    name: c
    resources:
      requests: {cpu: '3', memory: 64Mi}
  terminationGracePeriodSeconds: 0
  volumes:
  - name: d
    persistentVolumeClaim: {claimName: zonal}
