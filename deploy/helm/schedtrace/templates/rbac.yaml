{{- $clusterWide := printf "schedtrace:%s:%s" .Release.Namespace .Release.Name | quote }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "schedtrace.metadata" . | nindent 2 }}
{{- if not (include "schedtrace.observes" .) }}
---
# What system:kube-scheduler and system:volume-scheduler allow, without the default scheduler's Lease.
# Tracing needs no right of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterWide }}
rules:
  # The objects that scheduling reads.
  {{- include "schedtrace.readRules" . | nindent 2 }}
  # Binding and preempting.
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/status, persistentvolumeclaims, persistentvolumes], verbs: [patch, update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch, update]}
  # Allocating devices.
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/binding, resourceclaims/status], verbs: [patch, update]}
  # Coordinated leader election.
  - {apiGroups: [coordination.k8s.io], resources: [leasecandidates], verbs: [create, delete, deletecollection, get, list, patch, update, watch]}
  # Checking who scrapes /metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- if .Values.podGroups }}
  {{- if hasPrefix "35" .Capabilities.KubeVersion.Minor }}
  # Only 1.35 keeps its groups in Workloads.
  - {apiGroups: [scheduling.k8s.io], resources: [workloads], verbs: [get, list, watch]}
  {{- end }}
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups, podgroups], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups/status, podgroups/status], verbs: [patch, update]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterWide }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterWide }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "schedtrace.metadata" . | nindent 2 }}
rules:
  # RBAC cannot restrict create by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "schedtrace.lease" . }}], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "schedtrace.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
