{{- $observes := include "schedtrace.observes" . }}
{{- if not $observes }}
{{- include "schedtrace.checkElection" . }}
{{- end }}
{{- $tracing := .Values.tracing }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "schedtrace.metadata" . | nindent 2 }}
spec:
  {{- /* Observers elect no leader, so two would export everything twice. */}}
  replicas: {{ if $observes }}1{{ else }}{{ .Values.replicas }}{{ end }}
  selector:
    matchLabels:
      {{- include "schedtrace.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "schedtrace.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "schedtrace.config" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      {{- if not $observes }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      {{- end }}
      enableServiceLinks: false
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "schedtrace.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ if $observes }}observer{{ else }}kube-scheduler{{ end }}
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          {{- if $observes }}
          command: [/usr/local/bin/schedtrace-observer]
          {{- end }}
          args:
            {{- if include "schedtrace.config" . }}
            - --config=/etc/schedtrace/config.yaml
            {{- end }}
            {{- if $observes }}
            # It uses its ServiceAccount, whatever kubeconfig the real scheduler's file names.
            - --kubeconfig=
            {{- end }}
            # Tokens suffice for /metrics, and this spares a RoleBinding in kube-system.
            - --authentication-skip-lookup
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- /* YAML reads a bare off as false. */}}
            {{- range $name, $value := dict
              "OTEL_EXPORTER_OTLP_ENDPOINT" $tracing.endpoint
              "OTEL_EXPORTER_OTLP_PROTOCOL" $tracing.protocol
              "OTEL_SERVICE_NAME" $tracing.serviceName
              "OTEL_RESOURCE_ATTRIBUTES" (include "schedtrace.pairs" $tracing.resourceAttributes)
              "OTEL_TRACES_SAMPLER" "traceidratio"
              "OTEL_TRACES_SAMPLER_ARG" $tracing.sampleRatio
              "SCHEDTRACE_LEVEL" (default "off" $tracing.level)
              "SCHEDTRACE_LEVEL_RATIOS" (include "schedtrace.pairs" $tracing.levelRatios)
              "SCHEDTRACE_KEEP_FAILURES" $tracing.keepFailures
              "SCHEDTRACE_TOP_NODES" $tracing.topNodes
              "SCHEDTRACE_TOP_PLUGINS" $tracing.topPlugins
              "SCHEDTRACE_EVENT_LINK" $tracing.eventLink
              "SCHEDTRACE_HEADROOM_GRADES" $tracing.headroomGrades }}
            {{- if toString $value }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- with $tracing.headersSecret.name }}
            - name: OTEL_EXPORTER_OTLP_HEADERS
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: {{ quote $tracing.headersSecret.key }}}
            {{- end }}
            {{- if $tracing.tlsSecret.name }}
            - {name: OTEL_EXPORTER_OTLP_CERTIFICATE, value: /etc/otlp/ca.crt}
            {{- if $tracing.tlsSecret.clientCertificate }}
            - {name: OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE, value: /etc/otlp/tls.crt}
            - {name: OTEL_EXPORTER_OTLP_CLIENT_KEY, value: /etc/otlp/tls.key}
            {{- end }}
            {{- end }}
          ports:
            - {name: https, containerPort: 10259}
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            initialDelaySeconds: 10
            timeoutSeconds: 15
            failureThreshold: 8
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/schedtrace, readOnly: true}
            {{- if $tracing.tlsSecret.name }}
            - {name: otlp, mountPath: /etc/otlp, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name | quote }}}
        {{- with $tracing.tlsSecret.name }}
        - name: otlp
          secret: {secretName: {{ quote . }}}
        {{- end }}
