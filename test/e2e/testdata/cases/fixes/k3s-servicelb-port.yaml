# Source: k3d-io/k3d#104
# Ask: why daemonset/svclb-gateway -n kube-system --details
# Expected: The advice is to give Service gateway other ports, or to disable traefik, which holds 80 and 443. k3s generates the DaemonSet from the Service, and the host ports are its only purpose. After the printed command, the pod ran with no host port, and svclb-traefik kept both. k3s did not run in this cluster.
# Says: traefik
# Never: kubectl patch (daemonset|ds)[/ ]svclb-gateway [^']*'[^']*hostPort
# Says: Give Service default/gateway other host ports than 80 and 443
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec: {type: LoadBalancer, selector: {app: gateway}, ports: [{name: http, port: 80}, {name: https, port: 443}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: svclb-traefik
  namespace: kube-system
  labels: {svccontroller.k3s.cattle.io/svcname: traefik, svccontroller.k3s.cattle.io/svcnamespace: kube-system}
spec:
  selector: {matchLabels: {app: svclb-traefik}}
  template:
    metadata: {labels: {app: svclb-traefik}}
    spec: {containers: [{name: app, image: "rancher/klipper-lb:v0.4.13", ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}]}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: svclb-gateway
  namespace: kube-system
  labels: {svccontroller.k3s.cattle.io/svcname: gateway, svccontroller.k3s.cattle.io/svcnamespace: default}
spec:
  selector: {matchLabels: {app: svclb-gateway}}
  template:
    metadata: {labels: {app: svclb-gateway}}
    spec: {containers: [{name: app, image: "rancher/klipper-lb:v0.4.13", ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}]}]}
