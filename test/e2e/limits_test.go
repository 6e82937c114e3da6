package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/export"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

var churn = flag.Int("churn", 6000, "how many pods TestChurnLeavesNoState creates")

func longestString(message proto.Message) (longest int) {
	_ = protorange.Range(message.ProtoReflect(), func(path protopath.Values) error {
		if text, ok := path.Index(-1).Value.Interface().(string); ok {
			longest = max(longest, len(text))
		}
		return nil
	})
	return longest
}

func bytesOf(resources []*tracepb.ResourceSpans, id schema.TraceID) (size int) {
	for _, resource := range resources {
		for _, span := range resource.GetScopeSpans()[0].GetSpans() {
			if schema.TraceID(span.GetTraceId()) == id {
				size += proto.Size(span)
			}
		}
	}
	return size
}

func TestLargestTraces(t *testing.T) {
	e := newOwnEnv(t)
	longName := func(i int) string { return fmt.Sprintf("%0253d", i) }
	check(t, e.CreateNodes(e.ctx, 5000, func(i int) *st.NodeWrapper {
		return node(longName(i), fmt.Sprintf("cpu=%d memory=64Gi", 4+i%60)).Label("all", "one")
	}))
	blocker := e.add(pod("blocker", "").Label("app", "blocker").Node(longName(0)))
	spans := &collector.Collector{}
	s := e.startWith(cluster.SchedulerOptions{Env: append(startCollector(t, spans, "grpc"), full), Config: "percentageOfNodesToScore: 100"})

	// Every node rejects this pod three times, each with a new generation, and then every node is scored.
	p := e.add(pod(longName(1), "cpu=1").PodAntiAffinityIn("app", "all", []string{"blocker"}, st.PodAntiAffinityWithRequiredReq))
	attempts := func(n float64) func() bool {
		return func() bool { return e.metrics(s)["schedtrace_cycles_recorded_total"] >= n }
	}
	for n := 1.0; n < 3; n++ {
		e.eventually("an attempt", attempts(n))
		must(e.pods.Patch(e.ctx, p.Name, types.JSONPatchType, fmt.Appendf(nil, `[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "k%v", "operator": "Exists"}},
			{"op": "add", "path": "/metadata/labels", "value": {"round": "%[1]v"}}]`, n), metav1.PatchOptions{}))(t)
	}
	e.eventually("an attempt", attempts(3))
	e.remove(blocker)
	equal(t, "dropped", e.drained(s, 1).Sum("schedtrace_spans_dropped_total"), 0)

	received := spans.Received().Resources
	trace := schema.Decode(received)[0]
	first, last := trace.Cycles[0], trace.Cycles[len(trace.Cycles)-1]
	equal(t, "damage", trace.Damage, nil)
	equal(t, "names", []int{len(first.AllRejected[0].Nodes), len(last.Ranking.Rows), first.NamesCut + last.NamesCut}, []int{5000, 5000, 0})
	contains(t, trace.Cycles[1].LevelReduced, "near its size budget")
	if size, longest := bytesOf(received, idOf(p)), longestString(&tracepb.TracesData{ResourceSpans: received}); size > 5e6 || longest > 2048 {
		t.Errorf("the trace has %d bytes, and its longest string %d", size, longest)
	}

	// With the collector away, such traces fill the queue to where the level falls, and no further.
	spans.Close()
	e.addPlain("burst-", 60)
	e.awaitBound(s, 61)
	metrics := e.metrics(s)
	if addsUp(t, metrics); metrics["schedtrace_queue_bytes"] > export.QueueBytes || metrics["schedtrace_cycles_reduced_total"] < 30 {
		t.Errorf("the queue has %v bytes, and %v cycles were reduced", metrics["schedtrace_queue_bytes"], metrics["schedtrace_cycles_reduced_total"])
	}
	check(t, spans.Listen(spans.Address()))
	e.drained(s, 61)
	equal(t, "bindings", spans.Received().Spans[schema.BindingSpan], 61)
}

func TestTenThousandRetriesStayWithinTheBudget(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	s := e.startWith(sabotaged(full))
	p := e.add(pod("stubborn", "").Label("sabotage", "retry"))
	e.drained(s, 1)
	trace, accounted, withEvidence := e.traceWhen(p, func(*schema.Trace) bool { return true }), 0, []int{}
	for _, c := range trace.Cycles {
		if accounted += 1 + c.AttemptsSkipped; c.SameAs == 0 {
			withEvidence = append(withEvidence, c.Attempt)
		}
	}
	equal(t, "attempts with evidence", withEvidence, []int{1, 3, 7, 15, 31, 63, 127, 255, 511, 1023, 2047, 4095, 8191, 10001})
	equal(t, "attempts recorded or counted, and recorded", []int{accounted, len(trace.Cycles)}, []int{10001, 207})
	equal(t, "the last", e.placed(p).Attempt, 10001)
	contains(t, e.recorded("stubborn"), "1-8191: unschedulable (Saboteur): not yet (8191 times", "10001: reserved a; 1809 attempts before it were only counted")
}

func TestChurnLeavesNoState(t *testing.T) {
	e := newOwnEnv(t, "--event-ttl=1m")
	e.addLikeNodes(10, "cpu=4")
	s := e.start(startCollector(t, &collector.Collector{CountOnly: true}, "grpc")...)
	const wave = 1000
	var heaps []float64
	for done := 0; done < *churn; done += wave {
		must(e.CreatePods(e.ctx, wave, func(i int) *st.PodWrapper {
			p := pod(fmt.Sprint("p", done+i), []string{"", "", "cpu=99", ""}[i%4])
			if i%4 == 3 {
				p.SchedulingGates([]string{"example.invalid/gate"})
			}
			return p
		}))(t)
		e.awaitBound(s, (done+wave)/2)
		check(t, e.DeletePods(e.ctx, cluster.Namespace, ""))
		// A pod that upstream requeues just as it is deleted waits for the next sweep.
		e.eventually("the pods' state to be freed", func() bool { return e.metrics(s)["schedtrace_tracked_pods"] < wave/50 })
		e.drained(s, 0)
		heaps = append(heaps, e.heapOfTracing(s))
	}
	t.Logf("%.0f pods wait for the sweep", e.metrics(s)["schedtrace_tracked_pods"])
	e.eventually("the state of all pods to be freed", func() bool { return e.metrics(s)["schedtrace_tracked_pods"] == 0 })
	t.Logf("tracing's live heap after the first and the last wave: %.0f and %.0f KiB", heaps[0]/1024, heaps[len(heaps)-1]/1024)
	// The heap profile counts in steps of 512 KiB.
	if growth := heaps[len(heaps)-1] - heaps[0]; growth > 4<<20 {
		t.Errorf("tracing's heap grew by %.0f bytes", growth)
	}
}

// heapOfTracing estimates the live bytes that this module allocated. The whole heap would not do: upstream
// keeps each Event for six minutes.
func (e *env) heapOfTracing(s *cluster.Scheduler) (live float64) {
	e.Helper()
	heap := must(profile.ParseData(must(s.Get(e.ctx, "/debug/pprof/heap?gc=1"))(e)))(e)
	inUse := must(heap.SampleIndexByName("inuse_space"))(e)
	for _, sample := range heap.Sample {
		if slices.ContainsFunc(sample.Location, func(location *profile.Location) bool {
			name := location.Line[0].Function.Name
			return strings.Contains(name, "schedtrace/otel/") && !strings.HasSuffix(name, ".Event")
		}) {
			live += float64(sample.Value[inUse])
		}
	}
	return live
}

func TestTenantCannotCrowdOthersOut(t *testing.T) {
	e := newOwnEnv(t)
	e.addLikeNodes(100, "cpu=4")
	spans := &collector.Collector{}
	s, start := e.start(startCollector(t, spans, "grpc")...), time.Now()
	must(e.CreatePods(e.ctx, 2100, func(i int) *st.PodWrapper {
		p := pod(fmt.Sprint("p", i), "")
		if i%21 != 0 {
			p.Namespace(metav1.NamespacePublic).Annotation(schema.LevelAnnotation, "full")
		} else if i == 2079 {
			p.Annotation(schema.LevelAnnotation, "full")
		}
		return p
	}))(t)
	equal(t, "dropped", e.drained(s, 2100).Sum("schedtrace_spans_dropped_total"), 0)

	counts := map[string]int{}
	for _, trace := range schema.Decode(spans.Received().Resources) {
		counts[fmt.Sprint(trace.Pod.Namespace, " ", trace.Cycles[0].Level, " ", trace.Cycles[0].LevelReduced != "")]++
	}
	granted := counts["kube-public full false"]
	equal(t, "levels", counts, map[string]int{"default top false": 99, "default full false": 1, "kube-public full false": granted, "kube-public top true": 2000 - granted})
	if allowed := 20 + 2*time.Since(start).Seconds(); granted < 20 || float64(granted) > allowed {
		t.Errorf("the tenant got %d traces at full, of %.0f allowed", granted, allowed)
	}
}
