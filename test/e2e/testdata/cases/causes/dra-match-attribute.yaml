# Ask: why subject
# Expected: Two devices are free, on different NUMA nodes.
# Cause: DeviceConstraint
# Says: matchAttribute gpu.example.com/numa of ResourceClaim pair
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}},
 status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"},
   conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1}, spec: {driver: gpu.example.com, nodeName: n1, pool: {name: n1, generation: 1, resourceSliceCount: 1},
 devices: [{name: gpu-0, attributes: {numa: {int: 0}}}, {name: gpu-1, attributes: {numa: {int: 1}}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: pair},
 spec: {devices: {requests: [{name: gpus, exactly: {deviceClassName: gpu, count: 2}}], constraints: [{matchAttribute: gpu.example.com/numa}]}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: subject},
 spec: {resourceClaims: [{name: gpus, resourceClaimName: pair}], containers: [{name: app, image: registry.example/app:1, resources: {requests: {cpu: 500m}}}]}}
