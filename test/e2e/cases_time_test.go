package e2e

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func (e *env) hold(p metav1.Object, plugin string) (found schema.Hold) {
	e.Helper()
	e.traceWhen(p, func(t *schema.Trace) bool {
		return slices.ContainsFunc(t.Holds, func(h schema.Hold) bool { found = h; return h.Plugin == plugin })
	})
	return found
}

func (e *env) phase(phases []schema.Phase, name schema.PhaseName) schema.Phase {
	e.Helper()
	at := slices.IndexFunc(phases, func(p schema.Phase) bool { return p.Name == name })
	if at < 0 {
		e.Fatalf("there is no %s span in %+v", name, phases)
	}
	return phases[at]
}

func TestCaseGatedPodIsReadableWhileHeld(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	e.start()
	p := e.add(pod("gated", "").SchedulingGates([]string{"example.invalid/quota"}))
	hold := e.hold(p, "SchedulingGates")
	contains(t, e.recorded("gated"), "Held by SchedulingGates: waiting for scheduling gates: [example.invalid/quota]", "Gated since")

	must(e.pods.Patch(e.ctx, p.Name, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{}))(t)
	c := e.placed(p)
	contains(t, c.Queue.WokenBy, "SchedulingGatesEliminated")
	if held := c.Start.Sub(hold.Since); (c.Queue.Wait.Duration()-held).Abs() > 5*time.Millisecond || c.Queue.Parked == 0 {
		t.Errorf("the pod was held for %s, and its queue times are %+v", held, c.Queue)
	}
	equal(t, "holds", len(e.traceWhen(p, func(*schema.Trace) bool { return true }).Holds), 1)
}

func TestCaseWhatWokeEachAttempt(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	var accepts atomic.Bool
	url := extender{reject: func(string) string { return map[bool]string{false: "not yet"}[accepts.Load()] }}.serve(t)
	// The flush runs every 30 seconds.
	s := e.startWith(cluster.SchedulerOptions{Config: extenderConfig(url, "filterVerb: filter"), Args: []string{"--pod-max-in-unschedulable-pods-duration=5s"}})
	p := e.add(pod("web", ""))
	// Any event wakes a pod that an extender rejected, the update of its own condition too.
	e.event(e.outcome(p), "FailedScheduling")
	e.eventually("the pod to be parked after its second attempt", func() bool {
		metrics := e.metrics(s)
		return metrics.Sum("scheduler_schedule_attempts_total") >= 2 && metrics[`scheduler_pending_pods{queue="unschedulable"}`] == 1
	})
	e.patchNode("a", `{"metadata":{"labels":{"new":"label"}}}`)
	e.cycleWhen(p, func(c *schema.Cycle) bool { return c.Queue.WokenBy == "NodeUpdateNodeLabel" })
	equal(t, "the attempt that the second repeats", e.attempt(p, 2).SameAs, 1)
	accepts.Store(true)

	last := e.placed(p)
	if equal(t, "the last attempt", last.Queue.WokenBy, schema.WokenByFlush); last.Queue.Parked < 5000 {
		t.Errorf("it was parked for only %v ms", last.Queue.Parked)
	}
	contains(t, e.recorded("web"), "woken by its arrival,", "NodeUpdateNodeLabel", "woken by the periodic flush", "Attempt 1-")
}

func TestCaseWaitBehindOtherPods(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	must(e.CreatePods(e.ctx, 10, func(i int) *st.PodWrapper {
		return pod(fmt.Sprint("ahead-", i), "cpu=1m").Priority(9).Label("sabotage", "slow")
	}))(t)
	p := e.add(pod("fits", "cpu=1"))
	options := sabotaged()
	options.Args = []string{"--feature-gates=SchedulerPopFromBackoffQ=false"}
	e.startWith(options)

	if q := e.placed(p).Queue; q.Active < 1500 || q.Parked != 0 || q.Backoff != 0 || q.Wait != q.Active {
		t.Errorf("behind ten cycles of 150 ms, the queue times are %+v", q)
	}
	contains(t, e.recorded("fits"), "s in the active queue; woken by its arrival")

	failing := e.add(pod("failing", "").Label("sabotage", "err"))
	if q := e.attempt(failing, 2).Queue; q.Backoff < 100 || q.Parked != 0 {
		t.Errorf("after an error, the queue times are %+v", q)
	}
}

func TestCaseSlowExtender(t *testing.T) {
	for _, ignorable := range []bool{true, false} {
		t.Run(fmt.Sprint("ignorable=", ignorable), func(t *testing.T) {
			e := newEnv(t)
			e.addLikeNodes(2, "cpu=4")
			url := extender{reject: func(string) string { time.Sleep(400 * time.Millisecond); return "" }}.serve(t)
			e.startWith(cluster.SchedulerOptions{Config: extenderConfig(url, fmt.Sprint("filterVerb: filter, httpTimeout: 300ms, ignorable: ", ignorable))})
			c := e.attempt(e.add(pod("web", "")), 1)

			call := e.phase(c.Phases, schema.Extender)
			equal(t, "call", call.Extender, &schema.ExtenderCall{Verb: "filter", NodesIn: 2, Ignored: ignorable})
			equal(t, "result", c.Result, map[bool]schema.Result{true: schema.Success, false: schema.Error}[ignorable])
			if took := call.End.Sub(call.Start); took < 299*time.Millisecond || call.Plugin != url {
				t.Errorf("the call to %s took %s", call.Plugin, took)
			}
			contains(t, e.recorded("web", "--attempt", "1"), "to filter at "+url+", 2 nodes in and 0 out", "Timeout exceeded")
		})
	}
}

func TestCaseChosenNodeButNoVolume(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	e.apply(waitingClaim("data"))
	e.startWith(cluster.SchedulerOptions{Config: "profiles: [{pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 3}}]}]"})
	p := e.add(pod("db", "").PVC("data"))
	first := e.attempt(p, 1)
	equal(t, "the cycle", []string{string(first.Result), first.SelectedNode}, []string{"Success", "a"})

	b := e.cycleWhen(p, func(c *schema.Cycle) bool { return c.Binding != nil }).Binding
	preBind := e.phase(b.Phases, schema.PreBind)
	equal(t, "failure", []string{string(b.Result), string(b.FailedPhase), b.FailedPlugin, preBind.Plugin}, []string{"Error", "PreBind", "VolumeBinding", "VolumeBinding"})
	equal(t, "claim", b.Evidence[0].Volume, &schema.Volume{Claim: "default/data", Class: "slow", Provisioner: "example.invalid/disk"})
	if waited := preBind.End.Sub(preBind.Start); waited < 2900*time.Millisecond {
		t.Errorf("PreBind took only %s", waited)
	}
	contains(t, e.recorded("db", "--attempt", "1"), "Binding to a was stopped by VolumeBinding at PreBind", "claim default/data has no volume")
}

func TestCaseSlowAndFailingPlugins(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(30, "cpu=4")
	e.startWith(sabotaged())
	sabotage := func(how string) *st.PodWrapper { return pod(how, "").Label("sabotage", how) }

	filter := e.phase(e.placed(e.add(sabotage("slow"))).Phases, schema.Filter)
	equal(t, "the slow plugin", []string{filter.Plugin, filter.Times[0].Plugin, fmt.Sprint(filter.SampledNodes)}, []string{"Saboteur", "Saboteur", "2"})
	contains(t, e.recorded("slow"), "in Saboteur, going by a sample of 2 nodes")

	denied := e.pending(e.add(sabotage("deny")))
	equal(t, "denied", denied.Outcome, schema.Outcome{Result: schema.Unschedulable, FailedPhase: schema.Permit, FailedPlugin: "Saboteur", Message: "not permitted"})

	b := e.cycleWhen(e.add(sabotage("time-out")), func(c *schema.Cycle) bool { return c.Binding != nil }).Binding
	equal(t, "timed out", []string{string(b.Result), b.FailedPlugin, e.phase(b.Phases, schema.PermitWait).Plugin}, []string{"Unschedulable", "Saboteur", "Saboteur"})
	equal(t, "its Event", b.Events[0].Reason, "FailedScheduling")

	c := e.placed(e.add(pod("detailed", "cpu=1").Annotation(schema.LevelAnnotation, "detail")))
	var names []schema.PhaseName
	for _, phase := range slices.Concat(c.Phases, c.Binding.Phases) {
		names = append(names, phase.Name)
	}
	equal(t, "phases at detail", names, []schema.PhaseName{schema.PreFilter, schema.Filter, schema.PreScore, schema.Score, schema.Reserve, schema.Permit, schema.Bind})
}
