# Jaeger in a cluster: kubectl apply -k deploy/jaeger
#
# Traces are for cluster operators only: they show taints, and the names of every tenant's pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: schedtrace
resources: [kubernetes.yaml]
configMapGenerator:
  - name: jaeger
    files: [config.yaml, ui.json]
