# Ask: why subject
# Expected: The provisioner's own message leads.
# Cause: ProvisionerFailing
# Says: ^Pending: waiting for a volume.{0,150}UnauthorizedOperation
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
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
{apiVersion: v1, kind: Event, metadata: {name: data.1}, type: Warning, reason: ProvisioningFailed, message: "failed to provision volume: UnauthorizedOperation", lastTimestamp: "$NOW",
 involvedObject: {kind: PersistentVolumeClaim, namespace: default, name: data, uid: "$UID(pvc/data)"}}
---
# Run: kubectl wait pvc/data --for='jsonpath={.metadata.annotations.volume\.kubernetes\.io/storage-provisioner}' --timeout=30s
