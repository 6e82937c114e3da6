# Source: kubernetes/kubernetes#129138
# Ask: why node/n1
# Expected: n1 has 30 of the 32 pods. They request no cpu or memory, so the scheduler counts only a small default for each and n1 keeps scoring as the emptier node. Set requests.
# Cause: NoRequests
# Says: request(s|ing)? (nothing|no |neither|zero|0\b|(are|is) (unset|missing|not))|(\b(no|not|none|without|lacks?|missing|zero|unset|set|add|give)|n't)( \w+){0,5} requests?\b|asks? for no|Best-?Effort
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {allocatable: &resources {cpu: "16", memory: 64Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {allocatable: &resources {cpu: "16", memory: 64Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: database}, spec: {replicas: 2, selector: {matchLabels: {app: database}},
 template: {metadata: {labels: {app: database}}, spec: {nodeSelector: {kubernetes.io/hostname: n2},
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: tasks}, spec: {parallelism: 30, completions: 30, template: {spec: {restartPolicy: Never,
   containers: [{name: app, image: registry.example/app:1}]}}}}
