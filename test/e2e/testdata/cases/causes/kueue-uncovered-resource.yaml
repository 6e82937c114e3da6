# Source: shepherdjerred/monorepo#1618
# Ask: why job/subject
# Expected: Kueue holds the Job: it requests ephemeral-storage, which ClusterQueue builds does not cover, as its Workload's QuotaReserved condition says. Cover the resource or drop the request.
# Cause: KueueNotAdmitted
# Says: Kueue|ClusterQueue
# Says: ephemeral.storage
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clusterqueues.kueue.x-k8s.io},
 spec: {group: kueue.x-k8s.io, scope: Cluster, names: {kind: ClusterQueue, plural: clusterqueues},
   versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: localqueues.kueue.x-k8s.io},
 spec: {group: kueue.x-k8s.io, scope: Namespaced, names: {kind: LocalQueue, plural: localqueues},
   versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: workloads.kueue.x-k8s.io},
 spec: {group: kueue.x-k8s.io, scope: Namespaced, names: {kind: Workload, plural: workloads},
   versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 100Gi}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: builds}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, memory],
   flavors: [{name: default, resources: [{name: cpu, nominalQuota: "4"}, {name: memory, nominalQuota: 16Gi}]}]}]},
 status: {pendingWorkloads: 1, admittedWorkloads: 0, conditions: [{type: Active, status: "True", reason: Ready, message: Can admit new workloads, lastTransitionTime: "$NOW"}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: team}, spec: {clusterQueue: builds}}
---
# Wait: no
{apiVersion: batch/v1, kind: Job, metadata: {name: subject, labels: {kueue.x-k8s.io/queue-name: team}}, spec: {suspend: true, template: {spec: {restartPolicy: Never,
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 2Gi}}}]}}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
 metadata: {name: job-subject-4f2a1, labels: {kueue.x-k8s.io/job-uid: "$UID(job/subject)"},
   ownerReferences: [{apiVersion: batch/v1, kind: Job, name: subject, uid: "$UID(job/subject)", controller: true, blockOwnerDeletion: true}]},
 spec: {active: true, queueName: team, podSets: [{name: main, count: 1, template: {spec: {restartPolicy: Never,
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 2Gi}}}]}}}]},
 status: {conditions: [{type: QuotaReserved, status: "False", reason: Pending, lastTransitionTime: "$NOW",
   message: "couldn't assign flavors to pod set main: resource ephemeral-storage unavailable in ClusterQueue"}]}}
