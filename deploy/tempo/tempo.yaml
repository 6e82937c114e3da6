# Tempo 3 in one process, on local disk.
#
# Traces are for cluster operators only: they show taints, and the names of every tenant's pods.
# Tempo has no login of its own.
server:
  http_listen_port: 3200

distributor:
  # Without this, a Collector takes the rate limit for a final refusal, and drops the spans.
  retry_after_on_resource_exhausted: 5s
  receivers:
    otlp:
      protocols:
        grpc: {endpoint: "0.0.0.0:4317"}
        http: {endpoint: "0.0.0.0:4318"}

storage:
  trace:
    backend: local
    local: {path: /var/tempo/blocks}
    wal: {path: /var/tempo/wal}

overrides:
  defaults:
    ingestion:
      # Each pod is a trace, and a backlog arrives at once. Past this many live traces (10,000 by default),
      # Tempo discards spans and still answers success. This has room for the queue of deploy/collector.
      max_traces_per_user: 1000000
      # Twice a scheduler's queue.
      burst_size_bytes: 67108864
    compaction:
      # As far back as kubectl why searches.
      block_retention: 168h
