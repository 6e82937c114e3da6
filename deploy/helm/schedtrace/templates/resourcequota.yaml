{{- if and (not (include "schedtrace.observes" .)) (hasPrefix "system-" (default "" .Values.priorityClassName)) (ne .Release.Namespace "kube-system") }}
# Outside kube-system, GKE admits a pod of a system priority class only if a quota covers that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "schedtrace.metadata" . | nindent 2 }}
spec:
  # It counts every such pod in the namespace, so it must not be a limit.
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
