# The CronJob's pod requests 40 CPU and fits on no node. After a real apply, the pod of its first Job stays Pending with
# "Insufficient cpu".
# Ask: what-if apply -f $INPUT
# Says: cpu
# Exit: 8
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
# Input
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      template: {spec: {restartPolicy: Never, containers: [{name: app, image: "report:1", resources: {requests: {cpu: 40}}}]}}
