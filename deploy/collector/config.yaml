# An OpenTelemetry Collector between the schedulers and Jaeger or Tempo, for large clusters.
# It absorbs bursts and outages of the backend. Its default receiver is loopback, so set COLLECTOR_OTLP_GRPC.
# It needs Collector 0.144 or later. For an older one, write otlp in place of otlp_grpc.
#
# Add no tail sampling: a pod's spans can be hours apart. Sample in the scheduler, with OTEL_TRACES_SAMPLER.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_OTLP_GRPC:-127.0.0.1:4317}

processors:
  # Over the limit it refuses, and the scheduler keeps the spans and retries.
  memory_limiter:
    check_interval: 1s
    limit_mib: 1500

exporters:
  # There is no batch processor: it counts spans, and could join the scheduler's 1 MiB requests into one
  # over the 4 MiB that the backend accepts.
  otlp_grpc:
    endpoint: ${env:BACKEND_OTLP_GRPC}
    tls:
      insecure: ${env:BACKEND_INSECURE:-false}
    sending_queue:
      queue_size: 500 # requests
    retry_on_failure:
      max_elapsed_time: 10m

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc]
