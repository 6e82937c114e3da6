# Jaeger on one machine: docker compose -f deploy/jaeger/compose.yaml up
#
# Traces are for cluster operators only: they show taints, and the names of every tenant's pods.
# Jaeger has no login of its own, so its ports are published on loopback alone.
services:
  jaeger:
    # The newest release that config.yaml was checked against. Jaeger refuses a key that it does not know.
    image: jaegertracing/jaeger:2.20.0
    command: [--config, /etc/jaeger/config.yaml]
    environment:
      JAEGER_OTLP_GRPC: 0.0.0.0:4317
      JAEGER_OTLP_HTTP: 0.0.0.0:4318
      JAEGER_QUERY_HTTP: 0.0.0.0:16686
      JAEGER_UI_CONFIG: /etc/jaeger/ui.json
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
      - 127.0.0.1:16686:16686
    volumes:
      - ./config.yaml:/etc/jaeger/config.yaml:ro
      - ./ui.json:/etc/jaeger/ui.json:ro
