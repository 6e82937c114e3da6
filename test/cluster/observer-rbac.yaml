apiVersion: v1
kind: ServiceAccount
metadata: {namespace: default, name: observer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: observer}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: observer}
roleRef: {kind: ClusterRole, name: observer}
subjects: [{kind: ServiceAccount, namespace: default, name: observer}]
