# A non-zero exit code: the only object may create pods and was not checked, while 0 means that all pods fit. A real apply
# accepts the object. No operator runs in this cluster; its 3 pods of 40 CPU could not fit on a node of 4.
# Ask: what-if apply -f $INPUT
# Says: orders-db
# Exit: 9
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.postgresql.cnpg.io}
spec:
  group: postgresql.cnpg.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
# Input
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: orders-db}
spec: {instances: 3, resources: {requests: {cpu: "40"}}, storage: {size: 1Gi}}
