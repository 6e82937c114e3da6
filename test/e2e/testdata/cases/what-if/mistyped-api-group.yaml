# A non-zero exit code, since the server has no API group app. A real apply exits 1 with: no matches for kind "Deployment"
# in version "app/v1".
# Ask: what-if apply -f $INPUT
# Says: apps?/v1|apiVersion|group
# Exit: 1
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
# Input
apiVersion: app/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1", resources: {requests: {cpu: 1}}}]}
