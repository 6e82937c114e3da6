# Source: defilantech/LLMKube#192
# Ask: why $(kubectl get pods --field-selector status.phase=Pending -o name) --details
# Expected: The answer says that the Deployment's old pod holds the GPUs, that the strategy must let it go first, and that InferenceService llama owns the Deployment. With the strategy Recreate, the rollout completed on the same node. No operator ran in this cluster.
# Says: strategy|Recreate|maxUnavailable|maxSurge
# Says: InferenceService
# Says: \+ maxUnavailable: 1
# Never: kubectl patch
# Pending: llama
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110, nvidia.com/gpu: 2}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: inferenceservices.inference.llmkube.dev}
spec:
  group: inference.llmkube.dev
  scope: Namespaced
  names: {kind: InferenceService, plural: inferenceservices}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: inference.llmkube.dev/v1alpha1
kind: InferenceService
metadata: {name: llama}
spec: {replicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llama
  ownerReferences: [{apiVersion: inference.llmkube.dev/v1alpha1, kind: InferenceService, name: llama, uid: $UID(inferenceservice/llama), controller: true}]
spec:
  replicas: 1
  selector: {matchLabels: {app: llama}}
  template:
    metadata: {labels: {app: llama}}
    spec: {containers: [{name: app, image: "llama:1", resources: {limits: {nvidia.com/gpu: 2}}}]}
---
# Run: kubectl rollout status deployment/llama --timeout=30s && kubectl set image deployment/llama app=llama:2
