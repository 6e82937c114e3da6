# Ask: why node/tools-1
# Expected: The node stays lightly used, since the pod that tolerates its taint does not select it.
# Cause: TolerationWithoutSelector
# Says: Add the nodeSelector role=tools
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, role: general}},
 status: {allocatable: &resources {cpu: "8", memory: 32Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: tools-1, labels: {kubernetes.io/hostname: tools-1, role: tools}},
 spec: {taints: [{key: dedicated, value: tools, effect: NoSchedule}]},
 status: {allocatable: &resources {cpu: "2", memory: 8Gi, pods: "110"}, capacity: *resources, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: agent},
 spec: {nodeName: tools-1, tolerations: [{key: dedicated, operator: Exists}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {tolerations: [{key: dedicated, value: tools, effect: NoSchedule}],
   containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}

