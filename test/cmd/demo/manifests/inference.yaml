# It selects the GPU pool, and lacks the toleration for it.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: default, name: inference}
spec:
  replicas: 1
  selector: {matchLabels: {app: inference}}
  template:
    metadata: {labels: {app: inference}}
    spec:
      nodeSelector: {pool: gpu}
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: example.invalid/app:1, resources: {requests: {cpu: 2, memory: 8Gi}, limits: {cpu: 2, memory: 8Gi}}}]
