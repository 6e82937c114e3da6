apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
# A rollout stalls: its anti-affinity leaves no node for the surge pod.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: frontend}
spec:
  replicas: 2
  selector: {matchLabels: {app: frontend}}
  template:
    metadata: {labels: {app: frontend}}
    spec:
      nodeSelector: {pool: batch}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: frontend}}}]
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: example.invalid/app:1, resources: {requests: {cpu: 100m}, limits: {cpu: 100m}}}]
---
# The pool has insufficient CPU for all replicas.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: checkout}
spec:
  replicas: 12
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      nodeSelector: {pool: general}
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: example.invalid/app:1, resources: {requests: {cpu: 5, memory: 1Gi}, limits: {cpu: 5, memory: 1Gi}}}]
---
# It lacks the toleration for its pool.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: ranker}
spec:
  replicas: 2
  selector: {matchLabels: {app: ranker}}
  template:
    metadata: {labels: {app: ranker}}
    spec:
      nodeSelector: {pool: gpu}
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: example.invalid/app:1, resources: {requests: {cpu: 500m}, limits: {cpu: 500m}}}]
