{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: $name}, spec: {drivers: [{name: disk.example.invalid, nodeID: $name, allocatable: {count: $volumeLimit}}]}}
