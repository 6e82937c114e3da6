# Ask: why subject
# Expected: The pod fits, and the Lease of the scheduler has expired.
# Cause: SchedulerNotRunning
# Says: is not running: its Lease kube-system/kube-scheduler was renewed \d+y
# Stop: scheduler
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: kube-scheduler, namespace: kube-system},
 spec: {holderIdentity: control-1, leaseDurationSeconds: 15, renewTime: "2020-01-01T00:00:00.000000Z"}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
