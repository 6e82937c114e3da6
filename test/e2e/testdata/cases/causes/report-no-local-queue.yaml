# Source: kubernetes-sigs/kueue#7929
# Ask: why subject
# Expected: The pod names no LocalQueue.
# Cause: KueueNotAdmitted
# Says: LocalQueue +doesn't exist
# Says: queue-name
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: workloads.kueue.x-k8s.io},
 spec: {group: kueue.x-k8s.io, scope: Namespaced, names: {kind: Workload, plural: workloads},
   versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}], containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
 metadata: {name: pod-subject, ownerReferences: [{apiVersion: v1, kind: Pod, name: subject, uid: "$UID(pod/subject)"}]}, spec: {active: true},
 status: {conditions: [{type: QuotaReserved, status: "False", reason: Inadmissible, message: "LocalQueue  doesn't exist", lastTransitionTime: "$NOW"}]}}
