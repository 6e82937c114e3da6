# Source: kubernetes/kubernetes#81020
# Ask: why subject
# Expected: The pod's nodeSelector excludes the only node that can reach its volume.
# Says: volume logs.{0,60}n2
# Says: nodeSelector
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {role: web, kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: logs}, spec: {storageClassName: manual, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /logs},
   nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n2]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: logs}, spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
# Run: kubectl wait pvc/logs --for=jsonpath={.status.phase}=Bound --timeout=30s
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {nodeSelector: {role: web}, volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
