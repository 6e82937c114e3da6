# No command deletes a bare pod: Pod Security would refuse to create it again.
# Ask: why report -n shop --details
# Says: Lower the cpu request .* Deleting it first loses it
# Never: kubectl (delete|replace)
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Pod
metadata: {name: report, namespace: shop}
spec: {containers: [{name: app, image: "report:1", resources: {requests: {cpu: 5}}}]}
---
# Run: kubectl label namespace shop pod-security.kubernetes.io/enforce=restricted
