apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata: {namespace: default, name: $name}
spec: {priority: 0, schedulingPolicy: {gang: {minCount: $size}}}
