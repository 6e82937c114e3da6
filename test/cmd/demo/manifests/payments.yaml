apiVersion: apps/v1
kind: Deployment
metadata: {name: payments}
spec:
  replicas: 9
  selector: {matchLabels: {app: payments}}
  template:
    metadata: {labels: {app: payments}}
    spec:
      nodeSelector: {pool: general}
      containers:
        - {name: app, image: example.invalid/payments:2, resources: {limits: {cpu: 1, memory: 2Gi}}}
