package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhyExplainsWorkloads(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=2 memory=4Gi"), node("b", "cpu=1 memory=1Gi"))
	owned := e.replicaSet("web")
	objects := e.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}}`)
	job := e.apply(fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: nightly-1, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: %s, controller: true}]}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}`, objects[1].GetUID()))[0]
	e.start()
	for i := range 3 {
		e.placed(e.add(owned(pod(fmt.Sprint("web-", i), "cpu=1"))))
	}
	e.pending(e.add(owned(pod("web-3", "cpu=1"))))
	e.hold(e.add(owned(pod("web-4", "")).SchedulingGates([]string{"example.invalid/gate"})), "SchedulingGates")
	run := pod("nightly-1-x", "")
	run.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, job.GroupVersionKind())}
	e.placed(e.add(run))

	for _, args := range []string{"deployment/web", "deploy web", "deployments.apps/web", "rs/web-5d8f7c", "-l app=web", "-A -l app=web"} {
		contains(t, e.why(strings.Fields(args+" --recorded")...), "has 5 pods: 3 placed on 2 nodes, and 2 Pending", "2 a web-0", "only feasible",
			"Pending, 1 pod: NodeResourcesFit web-3: No node of 2 fits", "Pending, 1 pod: held by SchedulingGates")
	}
	contains(t, e.why("cronjob/nightly", "--recorded"), "CronJob default/nightly has 1 pod: 1 placed")
	contains(t, e.why("deployment/web", "-o", "yaml"), "kind: WorkloadExplanation", "cause: held by the scheduling gate")
	contains(t, e.whyExits(2, "-l", "app=none"), "has no pods")

	contains(t, e.why("__complete", "web-"), "web-0 web-1")
	contains(t, e.why("__complete", "deploy/"), "deploy/web")
	contains(t, e.why("__complete", "web-0", "--node", ""), "a b")
}
