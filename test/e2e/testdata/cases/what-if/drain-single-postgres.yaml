# The answer names the pod keycloak-db-1 and Cluster keycloak-db, which owns the PDB and is the object to change. With one
# instance the PDB never allows an eviction. A real drain retries "Cannot evict pod" until it times out.
# Ask: what-if drain n1
# Says: keycloak-db-1\b
# Says: keycloak-db([^-\w]|$)
# Exit: 8
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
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
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: keycloak-db}
spec: {instances: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: keycloak-db-1
  labels: {cnpg.io/cluster: keycloak-db, cnpg.io/instanceRole: primary}
  ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: keycloak-db, uid: $UID(clusters.postgresql.cnpg.io/keycloak-db), controller: true}]
spec: {nodeName: n1, containers: [{name: app, image: "postgres:17", resources: {requests: {cpu: 1}}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keycloak-db-primary
  ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: keycloak-db, uid: $UID(clusters.postgresql.cnpg.io/keycloak-db), controller: true}]
spec: {minAvailable: 1, selector: {matchLabels: {cnpg.io/cluster: keycloak-db, cnpg.io/instanceRole: primary}}}
