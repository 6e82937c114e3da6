apiVersion: v1
kind: PersistentVolume
metadata: {name: $name}
spec:
  capacity: {storage: 1Gi}
  accessModes: [$accessMode]
  csi: {driver: disk.example.invalid, volumeHandle: $name}
  claimRef: {namespace: default, name: $name}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [$zone]}]}]}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: $name, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {accessModes: [$accessMode], resources: {requests: {storage: 1Gi}}, volumeName: $name}
status: {phase: Bound}
