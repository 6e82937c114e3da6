# Ask: why job/subject
# Expected: A Job that is not suspended does not wait for Kueue, whatever its label.
# Never: Kueue
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
# Wait: no
{apiVersion: batch/v1, kind: Job, metadata: {name: subject, labels: {kueue.x-k8s.io/queue-name: team}},
 spec: {completions: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
