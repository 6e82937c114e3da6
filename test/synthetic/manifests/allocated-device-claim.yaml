apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: taken-$name}
spec: {devices: {requests: [{name: card, exactly: {deviceClassName: gpu}}]}}
status:
  allocation:
    devices: {results: [{request: card, driver: gpu.example.invalid, pool: $name, device: card}]}
    nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [$name]}]}]}
