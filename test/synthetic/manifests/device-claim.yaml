apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: $name}
spec:
  devices:
    requests:
    - {name: card, exactly: {deviceClassName: gpu, selectors: [{cel: {expression: 'device.attributes["gpu.example.invalid"].model == "$model"'}}]}}
