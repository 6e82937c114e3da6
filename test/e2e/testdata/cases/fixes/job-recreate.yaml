# No output has the Job's env value, and no command deletes the Job, which owns a PVC and a ConfigMap.
# Ask: why job/migrate --details
# Says: Tolerate the taint dedicated=batch
# Never: example-password-123
# Never: kubectl delete
# Binds: migrate-
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, pool: batch}}
spec: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard}
provisioner: disk.example.com
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: batch}
      volumes: [{name: data, persistentVolumeClaim: {claimName: migrate-data}}, {name: config, configMap: {name: migrate-config}}]
      containers: [{name: app, image: "migrate:1", env: [{name: DB_PASSWORD, value: example-password-123}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: migrate-data, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: migrate, uid: $UID(job/migrate)}]}
spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: migrate-config, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: migrate, uid: $UID(job/migrate)}]}
data: {target: v42}
---
# Run: kubectl wait --for=jsonpath={.status.phase}=Bound pvc/migrate-data --timeout=2m
