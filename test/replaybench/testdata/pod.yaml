metadata:
  name: prototype
  labels: {app: prototype, pod-template-hash: 5d8f7c9b6, team: prototype}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
spec:
  nodeName: prototype
  serviceAccountName: default
  priority: 0
  terminationGracePeriodSeconds: 0
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  volumes:
  - name: kube-api-access
    projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}}]}
  containers:
  - name: app
    image: registry.example.invalid/prototype:1
    ports: [{name: http, containerPort: 8080}]
    readinessProbe: {httpGet: {path: /ready, port: http}}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
    volumeMounts: [{name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}]
  - name: proxy
    image: registry.example.invalid/proxy:1
    resources: {requests: {cpu: 50m, memory: 64Mi}}
    volumeMounts: [{name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}]
