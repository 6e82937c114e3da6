# No fix removes Kueue's gate, which enforces the queue's quota.
# Ask: why train --details
# Says: waits for Kueue to admit it through the queue research
# Never: kubectl patch
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: train, labels: {kueue.x-k8s.io/queue-name: research, kueue.x-k8s.io/managed: "true"}}
spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}], containers: [{name: app, image: "train:1", resources: {requests: {cpu: 1}}}]}
