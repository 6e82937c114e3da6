# Ask: why sts/subject
# Expected: The headline says that the pod's volume is in zone b, where the only node is reserved by CriticalAddonsOnly. The fix stays a general node in zone b.
# Says: ^StatefulSet default/subject has 1 of 1 pod Pending: \S+ by the untolerated taint CriticalAddonsOnly\S+ on the nodes that can reach the volume \(topology.kubernetes.io/zone\W+(in )?\W*b
{apiVersion: v1, kind: Node, metadata: {name: general-1, labels: {kubernetes.io/hostname: general-1, pool: general, topology.kubernetes.io/zone: a}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: general-2, labels: {kubernetes.io/hostname: general-2, pool: general, topology.kubernetes.io/zone: c}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: system-1, labels: {kubernetes.io/hostname: system-1, pool: system, topology.kubernetes.io/zone: b}},
 spec: {taints: [{key: CriticalAddonsOnly, value: "true", effect: NoSchedule}]},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: block}, provisioner: disk.csi.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk-1}, spec: {storageClassName: block, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
   csi: {driver: disk.csi.example.com, volumeHandle: disk-1},
   nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-subject-0},
 spec: {storageClassName: block, volumeName: disk-1, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
# Run: kubectl wait pvc/data-subject-0 --for=jsonpath={.status.phase}=Bound --timeout=30s
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: subject}, spec: {replicas: 1, selector: {matchLabels: {app: subject}},
 volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: block, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
 template: {metadata: {labels: {app: subject}}, spec: {
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
