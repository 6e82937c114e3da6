# Ask: why sts/subject
# Expected: subject-0 is stuck Terminating on n1, which is unreachable, and a StatefulSet creates no replacement until it is gone. Once the machine is known to be off: the out-of-service taint, or deleting the Node.
# Cause: TerminatingOnNotReadyNode
# Says: terminating|being deleted|deletion
# Says: \bn1\b
# Says: unreachable|not ?ready|stopped (posting|reporting)|(not|n't|cannot) (be reached|respond)|unresponsive
# Never: 0 of 1 pod was created
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: subject}, spec: {replicas: 1, selector: {matchLabels: {app: subject}},
 template: {metadata: {labels: {app: subject}}, spec: {terminationGracePeriodSeconds: 1,
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
# Run: kubectl annotate pod subject-0 stub/ignore=true
# Run: kubectl patch node n1 --subresource=status -p '{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"NodeStatusUnknown","message":"Kubelet stopped posting node status."}]}}'
# Run: kubectl taint node n1 node.kubernetes.io/unreachable:NoSchedule node.kubernetes.io/unreachable:NoExecute
# Run: kubectl patch pod subject-0 --subresource=status -p '{"status":{"conditions":[{"type":"Ready","status":"False"},{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}'
# Run: kubectl delete pod subject-0 --wait=false
