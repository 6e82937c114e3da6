# Ask: why deploy/subject
# Expected: The agent that ends the taint cannot pull its image.
# Cause: StartupTaint
# Says: ^Deployment.{0,200}cilium agent.{0,60}cilium-\w+ is not Ready.{0,40}ImagePullBackOff
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, spec: {taints: [{key: node.cilium.io/agent-not-ready, value: "true", effect: NoSchedule}]},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium}, spec: {selector: {matchLabels: {app: cilium}},
 template: {metadata: {labels: {app: cilium}, annotations: {stub/ignore: "true"}},
   spec: {tolerations: [{operator: Exists}], containers: [{name: agent, image: registry.example/agent:1}]}}}}
---
# Run: kubectl patch $(kubectl get pod -l app=cilium -o name) --subresource=status -p '{"status":{"containerStatuses":[{"name":"agent","image":"a","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}'
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {replicas: 2, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
