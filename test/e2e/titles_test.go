package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// awaitTitle waits until the earliest root of a pod's trace has a name, and no span lacks its parent.
func (e *env) awaitTitle(p *v1.Pod, title string) {
	e.Helper()
	type span struct {
		OperationName string
		StartTime     int64
		Warnings      []string
	}
	e.traceWhen(p, func(*schema.Trace) bool {
		var reply struct{ Data []struct{ Spans []span } }
		check(e, json.Unmarshal(e.jaegerDownload(p), &reply))
		spans := reply.Data[0].Spans
		orphaned := slices.ContainsFunc(spans, func(s span) bool { return strings.Contains(strings.Join(s.Warnings, " "), "parent span") })
		return !orphaned && slices.MinFunc(spans, func(a, b span) int { return int(a.StartTime - b.StartTime) }).OperationName == title
	})
}

func TestTitlesTellPendingFromPlaced(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	first := e.startWith(sabotaged())
	large := e.add(pod("large", "cpu=2"))
	gated := e.add(pod("gated", "").SchedulingGates([]string{"example.com/gate"}))
	e.awaitTitle(e.add(pod("stalled", "").Label("sabotage", "time-out")), "pod not bound Saboteur")
	e.awaitTitle(e.add(pod("lucky", "")), "schedulingCycle Success only_feasible")
	e.awaitTitle(large, "schedulingCycle Unschedulable NodeResourcesFit")
	e.awaitTitle(gated, "held SchedulingGates")

	must(e.pods.Patch(e.ctx, gated.Name, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{}))(t)
	e.awaitTitle(gated, "pod Scheduled after waiting")

	// The next scheduler places the pod at what is, for it, the first attempt.
	e.outcome(large)
	first.Kill()
	e.addNodes(node("b", "cpu=4"))
	e.start()
	e.awaitTitle(large, "pod Scheduled after waiting")
}

func TestTheLinkOfARepeatedEventOpensOnEvidence(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	e.startWith(sabotaged("SCHEDTRACE_EVENT_LINK=https://example.invalid/{trace_id}#{span_id}"))
	p := e.add(pod("stubborn", "").Label("sabotage", "retry"))
	trace := e.traceWhen(p, func(trace *schema.Trace) bool { return len(trace.Cycles) >= 4 })
	equal(t, "the attempts that the second and the fourth repeat", []int{trace.Cycles[1].SameAs, trace.Cycles[3].SameAs}, []int{0, 3})
	contains(t, e.event(p, "FailedScheduling").Message, "#"+trace.Cycles[0].ID.String())
}
