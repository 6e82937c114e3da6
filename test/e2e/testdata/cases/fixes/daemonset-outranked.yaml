# Source: aws/karpenter-provider-aws#1649
# Ask: why daemonset/log-agent --details
# Expected: The answer says that the DaemonSet's pod has a lower priority than the pods that use the CPU, and advises a higher PriorityClass. With priorityClassName system-node-critical, its pod preempted one pod of api and ran.
# Says: priorit
# Says: kubectl create priorityclass daemonset --value=2000
# Completes: daemonset/log-agent deployment/api
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: business}
value: 1000
---
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 4
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      priorityClassName: business
      containers: [{name: app, image: "api:1", resources: {requests: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-agent}
spec:
  selector: {matchLabels: {app: log-agent}}
  template:
    metadata: {labels: {app: log-agent}}
    spec: {containers: [{name: app, image: "log-agent:1", resources: {requests: {cpu: 200m}}}]}
