# No image is published. Build one from the Dockerfile, for your API server's minor.
image:
  repository: ""
  tag: ""
  pullSecrets: []

# "observer" explains what the cluster's own scheduler does, and only reads. "scheduler" runs a second one.
mode: scheduler

observer:
  # The text of the real scheduler's KubeSchedulerConfiguration, as --set-file gives it. Empty means upstream's default.
  config: ""

# The observer ignores schedulerName, replicas, profile and priorityClassName.
# Only pods with this spec.schedulerName are scheduled, and explained.
schedulerName: schedtrace
replicas: 2

# docs/settings.md describes each.
tracing:
  # This is deploy/jaeger. Empty turns tracing off.
  endpoint: http://jaeger.schedtrace.svc:4317
  protocol: ""
  level: top
  # Such as {detail: 0.1, full: 0.001}.
  levelRatios: {}
  sampleRatio: 1
  keepFailures: true
  topNodes: 3
  topPlugins: 3
  eventLink: ""
  headroomGrades: ""
  serviceName: kube-scheduler
  resourceAttributes: {}
  # A key of this Secret holds OTEL_EXPORTER_OTLP_HEADERS, such as "Authorization=Bearer%20TOKEN".
  headersSecret:
    name: ""
    key: headers
  # This Secret holds ca.crt and, with clientCertificate, tls.crt and tls.key.
  tlsSecret:
    name: ""
    clientCertificate: false

# Further fields of the scheduler's profile, such as plugins and pluginConfig.
profile: {}
extraArgs: []
# Grants the rights that the GenericWorkload feature gate needs. Set the gate in extraArgs.
podGroups: false

# A system class comes with the ResourceQuota that GKE asks for.
priorityClassName: system-cluster-critical
resources:
  requests: {cpu: 100m, memory: 256Mi}
nodeSelector: {}
tolerations: []
