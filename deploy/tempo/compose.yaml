# Tempo and Grafana on one machine:
#   GRAFANA_PASSWORD=... PROMETHEUS_URL=... docker compose -f deploy/tempo/compose.yaml up
#
# Traces are for cluster operators only: they show taints, and the names of every tenant's pods.
# Tempo has no login of its own, so the ports are published on loopback alone.
services:
  tempo:
    # The newest release that tempo.yaml was checked against. Tempo refuses a key that it does not know.
    image: grafana/tempo:3.0.3
    command: [-target=all, -config.file=/etc/tempo.yaml]
    ports:
      - 127.0.0.1:3200:3200
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    volumes:
      - ./tempo.yaml:/etc/tempo.yaml:ro
      - tempo:/var/tempo
  grafana:
    image: grafana/grafana:13.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the user admin}
      # The Prometheus that scrapes the scheduler. The panels on Pending pods and on tracing's health need it.
      PROMETHEUS_URL: ${PROMETHEUS_URL:-http://prometheus:9090}
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/schedtrace.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/schedtrace.yaml:ro
      - ./grafana/dashboard.json:/var/lib/grafana/dashboards/schedtrace.json:ro
volumes:
  tempo:
