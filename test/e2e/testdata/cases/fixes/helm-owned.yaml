# Source: a trial
# Ask: why deploy/web --details
# Expected: The answer names the Helm release storefront, whose values are where a change to the Deployment belongs. With the Deployment installed by Helm 4.2, the printed command made the next `helm upgrade` fail: conflict with "kubectl-patch" on resources.requests.cpu.
# Says: helm
# Says: storefront
# Says: - cpu: "5" \+ cpu: "4"
# Never: kubectl (patch|set)
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: storefront, helm.sh/chart: shop-1.0.0}
  annotations: {meta.helm.sh/release-name: storefront, meta.helm.sh/release-namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1", resources: {requests: {cpu: 5}}}]}
