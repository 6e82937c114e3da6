# Ask: why job/subject
# Expected: A Job gets no default spreading, and the larger node wins every time.
# Cause: NoSpreading
# Says: All are on n1, of 2 feasible nodes
# Says: covers only the pods of a Service
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "64", memory: 16Gi, pods: "110"}, allocatable: {cpu: "64", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {capacity: {cpu: "1", memory: 16Gi, pods: "110"}, allocatable: {cpu: "1", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: subject}, spec: {parallelism: 3, completions: 3,
 template: {spec: {restartPolicy: Never, containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
---
# Run: kubectl wait job/subject --for=jsonpath={.status.ready}=3 --timeout=30s
