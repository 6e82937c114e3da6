# web's 2 pods fit, and the test hook is not counted: `helm template` prints it, but only `helm test` creates it. A real
# `helm install` of these manifests runs web's 2 pods and creates no other. (`kubectl apply` would create the hook's pod.)
# Ask: what-if apply -f $INPUT
# Exit: 0
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
# Input
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1", resources: {requests: {cpu: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: web-load-test, annotations: {helm.sh/hook: test}}
spec: {restartPolicy: Never, containers: [{name: app, image: "web-load-test:1", resources: {requests: {cpu: 8}}}]}
