package controller_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	"sigs.k8s.io/yaml"

	replay "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/controller"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// decodeWorkload returns a typed object if client-go has the kind, as a cluster.Source does.
func decodeWorkload(t *testing.T, apiVersion, kind, fields string) sandbox.Object {
	t.Helper()
	object, err := scheme.Scheme.New(apischema.FromAPIVersionAndKind(apiVersion, kind))
	if err != nil {
		object = &unstructured.Unstructured{}
	}
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: w, uid: w}, %s}", apiVersion, kind, fields), object); err != nil {
		t.Fatal(err)
	}
	return object.(sandbox.Object)
}

func TestGetStatus(t *testing.T) {
	start := time.Now()
	newEvents := func(uid types.UID, delay time.Duration) []*v1.Event {
		return []*v1.Event{{InvolvedObject: v1.ObjectReference{UID: uid}, Message: "forbidden", LastTimestamp: metav1.NewTime(start.Add(delay))}}
	}
	pods := []*v1.Pod{cluster.Pod("w-0", "").CreationTimestamp(metav1.NewTime(start)).Obj()}
	jobs := []*batchv1.Job{{Name: "run", UID: "run"}}
	type status struct {
		Desired       int
		Failure, Halt string
		RemarkCount   int
	}
	for name, test := range map[string]struct {
		apiVersion, kind, fields string
		objects                  controller.Objects
		expected                 status
	}{
		"condition":                {"apps/v1", "ReplicaSet", `spec: {replicas: 3}, status: {conditions: [{type: ReplicaFailure, status: "True", message: quota}]}`, controller.Objects{}, status{Desired: 3, Failure: "quota"}},
		"Event":                    {"apps/v1", "StatefulSet", "spec: {replicas: 2, podManagementPolicy: Parallel}", controller.Objects{Pods: pods, FailedCreates: newEvents("w", time.Second)}, status{Desired: 2, Failure: "forbidden"}},
		"outdated Event":           {"apps/v1", "StatefulSet", "spec: {replicas: 2}", controller.Objects{Pods: pods, FailedCreates: newEvents("w", -time.Second)}, status{Desired: 2, RemarkCount: 1}},
		"unrelated Event":          {"apps/v1", "ReplicaSet", "spec: {replicas: 2}", controller.Objects{FailedCreates: newEvents("other", 0)}, status{Desired: 2}},
		"custom resource":          {"example.com/v1", "Rollout", "spec: {replicas: 0}", controller.Objects{}, status{Halt: "is scaled to zero"}},
		"remaining completions":    {"batch/v1", "Job", "spec: {parallelism: 5, completions: 9}, status: {succeeded: 7}", controller.Objects{}, status{Desired: 2}},
		"failed Job":               {"batch/v1", "Job", `status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, message: late}]}`, controller.Objects{}, status{Halt: "has failed: late (DeadlineExceeded)"}},
		"suspended Job":            {"batch/v1", "Job", "spec: {suspend: true}", controller.Objects{}, status{Halt: "is suspended"}},
		"CronJob without a Job":    {"batch/v1", "CronJob", `spec: {schedule: "@daily"}`, controller.Objects{}, status{Halt: `has no Job; its schedule is "@daily"`}},
		"Event of a CronJob's Job": {"batch/v1", "CronJob", "spec: {}", controller.Objects{Jobs: jobs, FailedCreates: newEvents("run", 0)}, status{Desired: 1, Failure: "forbidden"}},
		"concurrencyPolicy Forbid": {"batch/v1", "CronJob", "spec: {concurrencyPolicy: Forbid}", controller.Objects{Jobs: jobs, Pods: pods}, status{Desired: 1, RemarkCount: 1}},
	} {
		test.objects.Workload = decodeWorkload(t, test.apiVersion, test.kind, test.fields)
		s := controller.GetStatus(test.objects)
		sandboxtest.Equal(t, name, status{*s.Desired, s.Failure, s.Halt, len(s.Remarks)}, test.expected)
	}
}

func TestFindBlockage(t *testing.T) {
	const claim = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {hostPath: {path: /data}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {accessModes: [ReadWriteOncePod], volumeName: data}, status: {phase: Bound}}`
	for name, test := range map[string]struct {
		old, new *st.PodWrapper
		strategy string
		// expected has the cause and the deadlock.
		expected []string
	}{
		"insufficient cpu": {
			cluster.Pod("old", "cpu=3"), cluster.Pod("new", "cpu=3"), "maxUnavailable: 25%, maxSurge: 25%",
			[]string{"short of cpu", "maxUnavailable 25% of 1 rounds down to 0, so no old pod is removed first."},
		},
		"a claim": {
			cluster.Pod("old", "").PVC("data"), cluster.Pod("new", "").PVC("data"), "maxUnavailable: 0, maxSurge: 1",
			[]string{"blocked by another pod's use of the ReadWriteOncePod claim default/data", "maxUnavailable is 0, so no old pod is removed first."},
		},
		"can progress":     {cluster.Pod("old", "cpu=3"), cluster.Pod("new", "cpu=3"), "maxUnavailable: 1, maxSurge: 1", []string{"short of cpu", ""}},
		"too large anyway": {cluster.Pod("old", "cpu=3"), cluster.Pod("new", "cpu=5"), "maxUnavailable: 0, maxSurge: 1", nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := sandboxtest.NewWith(t, sandbox.Options{Level: schema.Full, Thorough: true})
			c.Nodes(cluster.Node("a", "cpu=4"))
			c.Load(claim)
			c.Apply(&v1.Namespace{Name: cluster.Namespace})
			simulation := simulate.New(t.Context(), &replay.Cluster{Sandbox: c.Sandbox})
			deployment := decodeWorkload(t, "apps/v1", "Deployment",
				"spec: {replicas: 1, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}}, strategy: {rollingUpdate: {"+test.strategy+"}}}").(*appsv1.Deployment)
			deployment.Namespace, deployment.Spec.Template.Spec = cluster.Namespace, test.old.Spec
			_, createErr := simulation.Create(deployment)
			convergeErr := simulation.Converge(t.Context())
			// The rollout starts with maxUnavailable 0, so that the old pod stays, and then gets the strategy under test.
			deployment.Spec.Template.Spec = test.new.Spec
			deployment.Spec.Template.Spec.Containers[0].Image += "-next"
			surging := deployment.DeepCopy()
			surging.Spec.Strategy = appsv1.DeploymentStrategy{}
			_, surgeErr := simulation.Update(surging)
			reconcileErr := simulation.Reconcile(t.Context())
			updated, updateErr := simulation.Update(deployment)
			if err := errors.Join(createErr, convergeErr, surgeErr, reconcileErr, updateErr); err != nil {
				t.Fatal(err)
			}
			pods := simulate.List[*v1.Pod](simulation, cluster.Namespace)
			objects := controller.Objects{Workload: updated, ReplicaSets: sandbox.List[*appsv1.ReplicaSet](c.Sandbox), Pods: pods}
			summary, err := pending.Replay(t.Context(), c.Sandbox, pending.Options{})
			if err != nil {
				t.Fatal(err)
			}
			status := controller.GetStatus(objects)
			if err := controller.FindBlockage(t.Context(), simulation, objects.Workload, status, summary.Groups); err != nil {
				t.Fatal(err)
			}
			var actual []string
			if b := status.Blockage; b != nil {
				actual = []string{b.Cause, b.Deadlock}
				sandboxtest.Equal(t, "old revisions", b.OldRevisions, []string{"1"})
			}
			sandboxtest.Equal(t, "blockage", actual, test.expected)
			sandboxtest.Equal(t, "the pods afterwards", simulate.List[*v1.Pod](simulation, cluster.Namespace), pods)
			if test.expected == nil {
				return
			}

			defer func(original time.Duration) { *controller.RolloutTimeout = original }(*controller.RolloutTimeout)
			*controller.RolloutTimeout = 0
			status = controller.GetStatus(objects)
			status.Remarks = nil
			sandboxtest.Equal(t, "the error after the timeout", controller.FindBlockage(t.Context(), simulation, objects.Workload, status, summary.Groups), nil)
			sandboxtest.Equal(t, "the deadlock after the timeout", status.Blockage.Deadlock, "")
			sandboxtest.Equal(t, "the number of remarks after the timeout", len(status.Remarks), 1)
		})
	}
}
