# Ask: why subject
# Expected: The driver is installed, and its node plugin does not run on the selected node.
# Cause: DriverNotRegistered
# Says: not registered on n1
# Says: broken-csi-node-\w+ is not Ready.*ImagePullBackOff
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: broken-csi-node}, spec: {selector: {matchLabels: {app: broken-csi-node}},
 template: {metadata: {labels: {app: broken-csi-node}, annotations: {stub/ignore: "true"}},
   spec: {tolerations: [{operator: Exists}], containers: [{name: agent, image: registry.example/agent:1}]}}}}
---
# Run: kubectl patch $(kubectl get pod -l app=broken-csi-node -o name) --subresource=status -p '{"status":{"containerStatuses":[{"name":"agent","image":"a","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}'
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: broken.csi.example.com}, spec: {attachRequired: false}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: []}}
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
