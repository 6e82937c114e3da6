# Ask: why subject
# Expected: The provisioner's own controller is Pending.
# Cause: ProvisionerSilent
# Says: broken-csi-controller-\S+ is Pending: 0/1 nodes are available
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: broken-csi-controller}, spec: {replicas: 1, selector: {matchLabels: {app: broken-csi-controller}},
 template: {metadata: {labels: {app: broken-csi-controller}}, spec: {nodeSelector: {pool: system}, containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: broken.csi.example.com}, spec: {attachRequired: false}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: broken.csi.example.com, nodeID: n1}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: block}, provisioner: broken.csi.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: block, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
# Wait: no
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
# Run: kubectl wait pvc/data --for='jsonpath={.metadata.annotations.volume\.kubernetes\.io/storage-provisioner}' --timeout=30s
