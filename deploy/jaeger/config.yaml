# Jaeger v2 for schedtrace, with traces in memory.
#
# Traces are for cluster operators only: they show taints, and the names of every tenant's pods.
# Jaeger has no login of its own, so it listens on loopback unless the variables say otherwise.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:JAEGER_OTLP_GRPC:-127.0.0.1:4317}
      http:
        endpoint: ${env:JAEGER_OTLP_HTTP:-127.0.0.1:4318}

exporters:
  jaeger_storage_exporter:
    trace_storage: memory

extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          # One trace is one pod. The oldest are forgotten.
          max_traces: 50000
  jaeger_query:
    storage:
      traces: memory
    ui:
      # ui.json puts the summary first, where an opened span shows it without a click.
      config_file: ${env:JAEGER_UI_CONFIG:-}
    # Else Jaeger traces its own queries.
    enable_tracing: false
    http:
      endpoint: ${env:JAEGER_QUERY_HTTP:-127.0.0.1:16686}
    grpc:
      endpoint: ${env:JAEGER_QUERY_GRPC:-127.0.0.1:16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    # There is no batch processor: the scheduler batches, and retries what was not stored.
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
