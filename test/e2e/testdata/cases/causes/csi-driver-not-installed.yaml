# Source: jonashackt/tekton-argocd-eks#118
# Ask: why subject
# Expected: The pod waits for its claim to be provisioned, and the class's provisioner is not installed: it has no CSIDriver, and no CSINode lists it. The scheduler is not at fault.
# Cause: DriverNotInstalled
# Says: broken\.csi\.example\.com
# Says: no CSIDriver|no CSINode|(not|n't|never)( \w+){0,3} (installed|registered|deployed)|no node (has|runs|lists|registers|reports)|\binstall\b|driver[^.]{0,40} (missing|absent)|missing[^.]{0,20} driver
# Never: scheduler has not reported on this pod; if that lasts
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: a}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: files.csi.example.com}, spec: {attachRequired: false}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: files.csi.example.com, nodeID: n1}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: block}, provisioner: broken.csi.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: block, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
# Wait: no
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 100m}}}]}}
---
# Run: kubectl wait pvc/data --for='jsonpath={.metadata.annotations.volume\.kubernetes\.io/storage-provisioner}' --timeout=30s
