# The HorizontalPodAutoscaler raises web to 20 replicas, of which 4 fit. No HPA controller runs in this cluster: after a
# real apply and `kubectl scale --replicas 20` in place of the controller, 4 pods run and 16 stay Pending.
# Ask: what-if apply -f $INPUT
# Says: \b(20|16)\b
# Exit: 8
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
# Input
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1", resources: {requests: {cpu: 1}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 20, maxReplicas: 40}
