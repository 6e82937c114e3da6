# Ask: why subject
# Expected: Kueue has reserved quota for the gated pod, and waits for an AdmissionCheck.
# Cause: KueueNotAdmitted
# Says: AdmissionCheck provisioning is Retry: out of capacity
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
 metadata: {name: pod-subject, ownerReferences: [{apiVersion: v1, kind: Pod, name: subject, uid: "$UID(pod/subject)"}]}, spec: {queueName: team},
 status: {conditions: [{type: QuotaReserved, status: "True", reason: QuotaReserved, lastTransitionTime: "$NOW"}],
   admissionChecks: [{name: provisioning, state: Retry, message: out of capacity}]}}
