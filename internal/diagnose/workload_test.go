package diagnose_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	testcluster "github.com/schedtrace/schedtrace/test/cluster"
)

func setController[T sandbox.Object](object T, owner sandbox.Object) T {
	owner.SetUID(types.UID(owner.GetName()))
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, cluster.GetKind(owner))})
	return object
}

func TestExplainPending(t *testing.T) {
	source := newSource(t, &v1.Namespace{Name: "empty"}, testcluster.Node("a", "cpu=1").Obj(),
		testcluster.Pod("p1", "cpu=2").Obj(), testcluster.Pod("p2", "cpu=3").Obj(), testcluster.Pod("other", "").Namespace("shop").Obj())
	r, err := diagnose.ExplainPending(t.Context(), source, newStore(t, ""), diagnose.Options{Namespace: "empty"})
	assertNoError(t, err)
	sandboxtest.Equal(t, "the groups and the replays of an empty namespace", []any{r.Groups, source.openCount}, []any{[]report.Group{}, 0})

	_, err = diagnose.ExplainPending(t.Context(), source, newStore(t, ""), diagnose.Options{Namespace: "typo"})
	assertErrorKind(t, err, diagnose.NotFound)

	for _, test := range []struct {
		openErr error
		source  report.Source
		kind    cause.Kind
	}{{sandbox.ErrUnpatched, report.Reported, cause.Unreported}, {nil, report.Replayed, cause.ExceedsAllocatable}} {
		source.openErr = test.openErr
		r, err = diagnose.ExplainPending(t.Context(), source, newStore(t, ""), inDefault)
		assertNoError(t, err)
		sandboxtest.Equal(t, "the only group", []any{len(r.Groups), r.Groups[0].Pods, r.Groups[0].Source, r.Groups[0].CauseKind},
			[]any{1, []string{"default/p1", "default/p2"}, test.source, test.kind})
	}
}

func TestExplainWorkloadCountsOnlyThePodsOfADeployment(t *testing.T) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	deployment := &appsv1.Deployment{Namespace: "default", Name: "web", Spec: appsv1.DeploymentSpec{Replicas: new(int32(3)), Selector: selector}}
	newPod := func(name, node, replicaSet string) *v1.Pod {
		pod := testcluster.Pod(name, "cpu=1").Label("app", "web").Label("pod-template-hash", "1").Node(node).Obj()
		return setController(pod, &appsv1.ReplicaSet{Name: replicaSet})
	}
	source := newSource(t, deployment, testcluster.Node("a", "cpu=2").Label(v1.LabelTopologyZone, "z").Obj(),
		newPod("bound", "a", "web-1"), newPod("pending", "", "web-1"), newPod("canary", "a", "canary-1"),
		&v1.Event{Namespace: "default", Name: "e", Reason: "FailedCreate", Message: "quota", InvolvedObject: v1.ObjectReference{UID: "web"}})
	r, err := diagnose.ExplainWorkload(t.Context(), source, newStore(t, ""), inDefault, "deployment", "web")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the status", r.Status, &report.ControllerStatus{Desired: new(3), Existing: 2, Pending: 1, Failure: "quota"})
	sandboxtest.Equal(t, "the zones", r.Placement.Zones, []report.Domain{{Name: "z", Pods: 1, Nodes: 1}})
	sandboxtest.Equal(t, "the cause", r.Groups[0].CauseKind, cause.InsufficientResource)
}

func TestExplainWorkloadFindsThePodsOfACronJobByOwner(t *testing.T) {
	cronJob := &batchv1.CronJob{Namespace: "default", Name: "backup"}
	job := setController(&batchv1.Job{Namespace: "default", Name: "backup-1"}, cronJob)
	source := newSource(t, cronJob, job, setController(testcluster.Pod("own", "").Obj(), job), testcluster.Pod("other", "").Obj())
	source.openErr = sandbox.ErrUnpatched
	r, err := diagnose.ExplainWorkload(t.Context(), source, newStore(t, ""), inDefault, "cronjob", "backup")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the Pending pods", r.Groups[0].Pods, []string{"default/own"})
}

func TestExplainSelectorFromTraces(t *testing.T) {
	response, trace := readStored(t, "api")
	source := newSource(t, testcluster.Pod("api", "").UID(trace.Pod.UID).Label("app", "api").Node(trace.Cycles[0].SelectedNode).Obj())
	options := diagnose.Options{TracesOnly: true}
	r, err := diagnose.ExplainSelector(t.Context(), source, newStore(t, response), options, "app=api")
	assertNoError(t, err)
	sandboxtest.Equal(t, "what decided, and whether there is a diagnosis", []any{r.DecidedBy[0].Name, r.Diagnosis != nil}, []any{trace.Cycles[0].Decision.DecidedBy, false})

	_, err = diagnose.ExplainSelector(t.Context(), source, newStore(t, response), options, "app=web")
	assertErrorKind(t, err, diagnose.NotFound)
}

func TestExplainNode(t *testing.T) {
	source := newSource(t, testcluster.Node("a", "cpu=1").Obj(), testcluster.Pod("bound", "cpu=1").Node("a").Obj(), testcluster.Pod("pending", "cpu=1").Obj())
	_, err := diagnose.ExplainNode(t.Context(), source, newStore(t, ""), inDefault, "b")
	assertErrorKind(t, err, diagnose.NotFound)

	r, err := diagnose.ExplainNode(t.Context(), source, newStore(t, ""), inDefault, "a")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the load and the reasons", []any{r.Load, r.SelectedBy[0].Kind, r.SkippedBy[0].Kind, r.SkippedBy[0].Pending},
		[]any{report.LoadFull, cause.OnlyFeasibleNode, cause.InsufficientResource, true})
}
