package diagnose_test

import (
	"errors"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	testcluster "github.com/schedtrace/schedtrace/test/cluster"
)

func TestAPendingPodIsReplayedWithFixes(t *testing.T) {
	sandboxtest.SkipIfUnpatched(t)
	source := newSource(t, testcluster.Node("a", "cpu=4").Unschedulable(true).Obj(), testcluster.Pod("web", "cpu=1").PVC("data").Obj(), testcluster.Pod("api", "cpu=1").Obj())
	p, err := diagnose.ExplainPod(t.Context(), source, newStore(t, ""), diagnose.Options{Namespace: "default", Node: "a"}, "api")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the source, stage, node status and first fix", []any{p.Source, p.State.Stage, p.Node.Status, p.Fixes[0].Kind},
		[]any{report.Replayed, report.Pending, report.NodeRejected, advice.Uncordon})

	p, err = diagnose.ExplainPod(t.Context(), source, newStore(t, ""), inDefault, "web")
	assertNoError(t, err)
	sandboxtest.Equal(t, "claims", p.Claims, []report.Claim{{Kind: "PersistentVolumeClaim", Name: "data", Status: "NotFound"}})

	_, err = diagnose.ExplainPod(t.Context(), source, newStore(t, ""), diagnose.Options{Namespace: "default", Node: "b"}, "api")
	assertErrorKind(t, err, diagnose.NotFound)
}

func TestAFailedReplayStillGivesAReport(t *testing.T) {
	source := newSource(t, testcluster.Pod("web", "").Obj())
	missing := []report.Permission{{Verb: "list", Resource: "nodes"}}
	source.openErr = &cluster.PermissionError{Missing: missing}
	p, err := diagnose.ExplainPod(t.Context(), source, newStore(t, ""), inDefault, "web")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the source and the permissions", []any{p.Source, p.MissingPermissions}, []any{report.StatusOnly, missing})

	p, err = diagnose.ExplainPod(t.Context(), source, nil, diagnose.Options{Namespace: "default", ReplayOnly: true}, "web")
	assertErrorKind(t, err, diagnose.Denied)
	sandboxtest.Equal(t, "the source with ReplayOnly", p.Source, report.StatusOnly)

	source.openErr = errors.New("invalid configuration")
	p, err = diagnose.ExplainPod(t.Context(), source, newStore(t, ""), diagnose.Options{Namespace: "default", SchedulerConfig: "file"}, "web")
	if p != nil || !errors.Is(err, source.openErr) {
		t.Errorf("an invalid SchedulerConfig gives %v, %v", p, err)
	}
}

func TestATracedPodNeedsNoReplay(t *testing.T) {
	response, trace := readStored(t, "api")
	selected := trace.Cycles[0].SelectedNode
	source := newSource(t, testcluster.Pod("api", "").UID(trace.Pod.UID).Node(selected).Phase(v1.PodRunning).Obj())
	for node, expected := range map[string]report.NodeStatus{selected: report.NodeSelected, trace.Cycles[0].Top[1].Node: report.NodeRanked, "gpu-1": report.NodeRejected} {
		p, err := diagnose.ExplainPod(t.Context(), source, newStore(t, response), diagnose.Options{Namespace: "default", Node: node}, "api")
		assertNoError(t, err)
		sandboxtest.Equal(t, node, []any{p.Source, p.State.Stage, p.Node.Status, source.openCount}, []any{report.Recorded, report.Running, expected, 0})
	}
	p, err := diagnose.ExplainPod(t.Context(), diagnose.NoCluster{Err: errors.New("no kubeconfig")}, newStore(t, response), diagnose.Options{}, trace.Pod.UID)
	assertNoError(t, err)
	sandboxtest.Equal(t, "the pod of the UID, without a cluster", p.Pod, trace.Pod)
}

func TestADeletedPod(t *testing.T) {
	response, trace := readStored(t, "api")
	p, err := diagnose.ExplainPod(t.Context(), newSource(t), newStore(t, response, trace.ID, schema.TraceID{1}), inDefault, "api")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the stage, the trace and the number of notes", []any{p.State.Stage, p.TraceID, len(p.Notes)}, []any{report.Deleted, trace.ID, 2})

	_, err = diagnose.ExplainPod(t.Context(), newSource(t), newStore(t, "", trace.ID), inDefault, "api")
	assertErrorKind(t, err, diagnose.NoTrace)

	_, err = diagnose.ExplainPod(t.Context(), newSource(t, &appsv1.StatefulSet{Namespace: "default", Name: "api"}), newStore(t, ""), inDefault, "api")
	assertErrorKind(t, err, diagnose.NotFound)
	sandboxtest.Equal(t, "the suggested command", diagnose.Classify(err).Command, []string{"why", "sts/api", "-n", "default"})
}

func TestTheEventOfADeletedVictim(t *testing.T) {
	source := newSource(t, testcluster.Pod("urgent", "").UID("u1").Node("a").Obj(), &v1.Event{
		Namespace: "default", Name: "victim.1", Reason: "Preempted", Message: "Preempted by pod u1 on node a",
		InvolvedObject: v1.ObjectReference{Kind: "Pod", Namespace: "default", Name: "victim", UID: "v1"},
	})
	p, err := diagnose.ExplainEvent(t.Context(), source, nil, diagnose.Options{Namespace: "default", ReplayOnly: true}, "victim.1")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the stage", p.State.Stage, report.Deleted)
	sandboxtest.Equal(t, "the preemptor", p.Preemptor, &report.Preemptor{Namespace: "default", Name: "urgent", UID: "u1", Node: "a"})
}

func TestTracesOnlyFailsWithoutATrace(t *testing.T) {
	_, trace := readStored(t, "api")
	source := newSource(t, testcluster.Pod("api", "").UID(trace.Pod.UID).Obj(), testcluster.Pod("static", "").Annotation(v1.MirrorPodAnnotationKey, "x").Node("a").Obj())
	for name, expected := range map[string]diagnose.ErrorKind{"api": diagnose.NoTrace, "static": diagnose.OtherScheduler} {
		_, err := diagnose.ExplainPod(t.Context(), source, newStore(t, "", trace.ID), diagnose.Options{Namespace: "default", TracesOnly: true}, name)
		assertErrorKind(t, err, expected)
	}
}

func TestStages(t *testing.T) {
	newDisruptedStatus := func(reason string) v1.PodStatus {
		return v1.PodStatus{Phase: v1.PodFailed, Conditions: []v1.PodCondition{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: reason}}}
	}
	for expected, status := range map[report.Stage]v1.PodStatus{
		report.Bound:     {Phase: v1.PodPending},
		report.Succeeded: {Phase: v1.PodSucceeded},
		report.Failed:    {Phase: v1.PodFailed},
		report.Refused:   {Phase: v1.PodFailed, Reason: "OutOfcpu"},
		report.Preempted: newDisruptedStatus(v1.PodReasonPreemptionByScheduler),
		report.Evicted:   newDisruptedStatus("EvictionByEvictionAPI"),
	} {
		p, err := diagnose.NewTraceReport(&schema.Trace{}, 0, &v1.Pod{Spec: v1.PodSpec{NodeName: "a"}, Status: status}, nil)
		assertNoError(t, err)
		sandboxtest.Equal(t, "the stage", p.State.Stage, expected)
	}
}

func TestExplainFile(t *testing.T) {
	api, trace := readStored(t, "api")
	database, _ := readStored(t, "database")
	p, err := diagnose.ExplainFile(t.Context(), strings.NewReader(api+database), "file", diagnose.Options{Node: "unknown"}, "api")
	assertNoError(t, err)
	sandboxtest.Equal(t, "the trace, its link and the node", []any{p.TraceID, p.Link, p.Node.Name}, []any{trace.ID, "", "unknown"})
	for _, test := range []struct {
		contents, name string
		expected       diagnose.ErrorKind
	}{
		{api + database, "", diagnose.Other},
		{api, "database", diagnose.NotFound},
		{api + "\n" + database[:len(database)/2], "database", diagnose.Unreadable},
		{"{}", "", diagnose.Unreadable},
	} {
		_, err := diagnose.ExplainFile(t.Context(), strings.NewReader(test.contents), "file", diagnose.Options{}, test.name)
		assertErrorKind(t, err, test.expected)
	}
}
