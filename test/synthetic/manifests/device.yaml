apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: $name}
spec:
  nodeName: $name
  driver: gpu.example.invalid
  pool: {name: $name, generation: 1, resourceSliceCount: 1}
  devices: [{name: card, attributes: {model: {string: $model}}}]
