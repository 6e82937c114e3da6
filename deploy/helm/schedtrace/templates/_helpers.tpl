{{- define "schedtrace.selector" -}}
app.kubernetes.io/name: schedtrace
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "schedtrace.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "schedtrace.selector" . | nindent 2 }}
{{- end }}

{{/* Not empty for the observer. An upgrade with --reuse-values may have neither mode nor observer. */}}
{{- define "schedtrace.observes" -}}
{{- if eq (toString .Values.mode) "observer" }}true{{ end }}
{{- end }}

{{/* The suffix keeps a release named kube-scheduler from taking the default scheduler's Lease. */}}
{{- define "schedtrace.lease" -}}
{{ printf "%s-leader" .Release.Name | quote }}
{{- end }}

{{/* Writes a map as key=value,key=value. */}}
{{- define "schedtrace.pairs" -}}
{{- $pairs := list }}
{{- range $key, $value := . }}
{{- $pairs = append $pairs (printf "%s=%s" $key ($value | toString | urlquery | replace "+" "%20")) }}
{{- end }}
{{- join "," $pairs }}
{{- end }}

{{- define "schedtrace.config" -}}
{{- if include "schedtrace.observes" . }}
{{- (.Values.observer | default dict).config | default "" }}
{{- else }}
{{- include "schedtrace.schedulerConfig" . }}
{{- end }}
{{- end }}

{{- define "schedtrace.schedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceName: {{ include "schedtrace.lease" . }}
  resourceNamespace: {{ .Release.Namespace | quote }}
profiles:
  {{- merge (dict "schedulerName" .Values.schedulerName) .Values.profile | list | toYaml | nindent 2 }}
{{- end }}

{{/* The rules for the objects that scheduling reads. */}}
{{- define "schedtrace.readRules" -}}
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaims/status, resourceslices]
  verbs: [get, list, watch]
{{- end }}

{{/*
With CoordinatedLeaderElection, upstream stands for the Lease kube-system/kube-scheduler whatever its configuration
says. It would never get its own Lease, and could be given the default scheduler's.
*/}}
{{- define "schedtrace.checkElection" -}}
{{- $args := join " " .Values.extraArgs }}
{{- $asked := regexMatch `(CoordinatedLeaderElection|AllBeta) *= *(?i:t|1)` $args }}
{{- $declined := regexMatch `(CoordinatedLeaderElection|--leader-elect) *= *(?i:f|0)` $args }}
{{- if and $asked (not $declined) }}
{{- fail "extraArgs: set the feature gate CoordinatedLeaderElection=false, or this scheduler stands for the default scheduler's Lease" }}
{{- end }}
{{- end }}
