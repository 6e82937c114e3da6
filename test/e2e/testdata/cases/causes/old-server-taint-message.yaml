# Ask: why subject
# Expected: The replay agrees with the PodScheduled message. Schedulers before 1.34.2 name the taint in it and later ones do not; the node and the cause are the same. Both wordings count, whatever the API server's version.
# Says: dedicated
# Never: cluster has changed|set up otherwise
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 spec: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]},
 status: {allocatable: &resources {cpu: "4", memory: 16Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
---
# Run: kubectl wait pod/subject --for=condition=PodScheduled=False --timeout=30s
# Run: kubectl patch pod subject --subresource=status -p '{"status":{"conditions":[{"type":"PodScheduled","message":"0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: batch}. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling."}]}}'
