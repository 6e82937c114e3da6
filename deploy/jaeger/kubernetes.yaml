# Traces are for cluster operators only: they show taints, and the names of every tenant's pods.
# The UI listens on the pod's loopback, so only those who may port-forward in this namespace reach it:
#   kubectl -n schedtrace port-forward service/jaeger 16686
apiVersion: v1
kind: Namespace
metadata:
  name: schedtrace
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jaeger
spec:
  # Traces are in this pod's memory, and go with it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: jaeger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jaeger}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jaeger
          # The newest release that config.yaml was checked against. Jaeger refuses a key that it does not know.
          image: jaegertracing/jaeger:2.20.0
          args: [--config, /etc/jaeger/config.yaml]
          env:
            - {name: JAEGER_OTLP_GRPC, value: ":4317"}
            - {name: JAEGER_OTLP_HTTP, value: ":4318"}
            - {name: JAEGER_UI_CONFIG, value: /etc/jaeger/ui.json}
          readinessProbe:
            tcpSocket: {port: 4317}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/jaeger}
      volumes:
        - name: config
          configMap: {name: jaeger}
---
apiVersion: v1
kind: Service
metadata:
  name: jaeger
spec:
  selector: {app.kubernetes.io/name: jaeger}
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: otlp-http, port: 4318}
    - {name: ui, port: 16686} # for port-forward only
---
# Keeps tenants from writing forged traces. A scheduler on the host network needs an ipBlock here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jaeger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: jaeger}
  ingress:
    - from:
        - namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: [schedtrace, kube-system]}
      ports: [{port: 4317}, {port: 4318}]
