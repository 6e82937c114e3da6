package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/export"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

func (e *env) awaitBound(s *cluster.Scheduler, pods int) {
	e.Helper()
	e.eventually("the pods' bindings", func() bool {
		time.Sleep(100 * time.Millisecond)
		return int(e.metrics(s)["scheduler_pod_scheduling_attempts_count"]) >= pods
	})
}

func (e *env) addPlain(prefix string, n int) {
	e.Helper()
	must(e.CreatePods(e.ctx, n, func(i int) *st.PodWrapper { return pod(fmt.Sprint(prefix, i), "") }))(e)
}

// newCollectorFault returns the fault of that name for spans.
func newCollectorFault(name string, spans *collector.Collector) collector.Fault {
	if name == "hang" {
		return collector.Hang
	}
	return func(context.Context, *collectorpb.ExportTraceServiceRequest, *collectorpb.ExportTraceServiceResponse) error {
		switch name {
		case "throttle":
			throttled, _ := status.New(codes.ResourceExhausted, "slow down").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(time.Second)})
			return throttled.Err()
		case "exhausted": // It has no retry delay, like Tempo's by default.
			return status.Error(codes.ResourceExhausted, "rate limit reached")
		case "refuse": // It echoes the credentials.
			return status.Error(codes.Unauthenticated, "bad credentials: "+spans.Received().Authorization)
		}
		return status.Error(codes.Unavailable, "try later")
	}
}

func TestCollectorFaults(t *testing.T) {
	const down = "down"
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		for mode, cause := range map[string]string{
			down: "connection refused", "hang": "exceeded", "unavailable": "try later", "throttle": "slow down", "refuse": "bad credentials", "exhausted": "rate limit",
		} {
			t.Run(protocol+" "+mode, func(t *testing.T) {
				e := newEnv(t)
				e.addLikeNodes(3, "cpu=4")
				spans := &collector.Collector{}
				variables := append(startCollector(t, spans, protocol), "OTEL_EXPORTER_OTLP_TIMEOUT=1000", "OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20s3cret")
				if spans.SetFault(newCollectorFault(mode, spans)); mode == down {
					spans.Close()
				}
				s := e.startWith(cluster.SchedulerOptions{Env: variables, Args: []string{"-v=4"}})
				e.addPlain("during-", 30)
				e.awaitBound(s, 30)
				e.eventually("two failed requests", func() bool {
					if mode == "refuse" {
						e.remove(e.outcome(e.add(pod("more", "cpu=99")))) // What is refused is not sent again.
					}
					return e.metrics(s)["schedtrace_export_failures_total"] >= 2
				})
				addsUp(t, e.metrics(s))
				equal(t, "errors in the log", strings.Count(s.Log(), "Cannot export spans"), 1)
				_, logged, _ := strings.Cut(s.Log(), "Cannot export spans")
				contains(t, strings.ToLower(logged[:min(len(logged), 800)]), cause)
				lacks(t, s.Log(), "s3cret")

				if mode == "refuse" {
					metrics := e.drained(s, 30)
					equal(t, "refused", metrics[`schedtrace_spans_dropped_total{reason="refused"}`], metrics["schedtrace_spans_created_total"])
					return
				}
				if spans.SetFault(nil); mode == down {
					check(t, spans.Listen(spans.Address()))
				}
				e.drained(s, 30)
				spans.Close() // It restarts.
				e.addPlain("after-", 10)
				check(t, spans.Listen(spans.Address()))
				equal(t, "dropped", e.drained(s, 40).Sum("schedtrace_spans_dropped_total"), 0)
				equal(t, "traces", len(schema.Decode(spans.Received().Resources)), 40)
			})
		}
	}
}

func TestJaegersUIPortIsNotTakenForAReceiver(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		t.Run(protocol, func(t *testing.T) {
			e := newEnv(t)
			s := e.start("OTEL_EXPORTER_OTLP_ENDPOINT="+e.jaeger.Query, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
			e.add(pod("web", ""))
			e.eventually("a failed request", func() bool { return e.metrics(s)["schedtrace_export_failures_total"] > 0 })
			equal(t, "exported", e.metrics(s)["schedtrace_spans_exported_total"], 0)
			contains(t, s.Log(), "Cannot export spans", "not an OTLP receiver", "port 4317")
		})
	}
}

func TestMinuteOfOutageLosesNothing(t *testing.T) {
	e := newOwnEnv(t)
	check(t, e.CreateNodes(e.ctx, 60, func(i int) *st.NodeWrapper { return node(fmt.Sprintf("%040d", i), "cpu=4") }))
	spans := &collector.Collector{CountOnly: true}
	variables := startCollector(t, spans, "grpc")
	spans.Close()
	s := e.start(variables...)
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for i := range 60 {
		e.addPlain(fmt.Sprintf("second-%d-", i), 100)
		<-second.C
	}
	e.awaitBound(s, 6000)
	queued, heap := e.metrics(s)["schedtrace_queue_bytes"], e.heapOfTracing(s)
	t.Logf("the queue holds %.1f MiB, and tracing's live heap is about %.1f MiB", queued/(1<<20), heap/(1<<20))
	check(t, spans.Listen(spans.Address()))
	equal(t, "dropped", e.drained(s, 6000).Sum("schedtrace_spans_dropped_total"), 0)
	t.Logf("they came to %.1f MiB of OTLP", float64(spans.Received().Bytes)/(1<<20))
	got := spans.Received().Spans
	equal(t, "cycles and bindings", []int{got[schema.CycleSpan], got[schema.BindingSpan]}, []int{6000, 6000})
}

// Long taints make each outcome large, so that two thousand overflow the queue.
func TestFullQueueShedsSuccessesBeforeFailures(t *testing.T) {
	e := newOwnEnv(t)
	var taints []v1.Taint
	for i := range 12 {
		taints = append(taints, v1.Taint{Key: fmt.Sprintf("%0250d/key", i), Value: strings.Repeat("v", 63), Effect: v1.TaintEffectNoSchedule})
	}
	e.addLikeNodes(2, "cpu=4 pods=2000")
	check(t, e.CreateNodes(e.ctx, 3, func(i int) *st.NodeWrapper { return node(fmt.Sprintf("%0253d", i), "cpu=4").Taints(taints) }))
	spans := &collector.Collector{}
	variables := startCollector(t, spans, "grpc")
	spans.Close()
	s := e.start(append(variables, detail)...)
	must(e.CreatePods(e.ctx, 20, func(i int) *st.PodWrapper { return pod(fmt.Sprint("pending-", i), "cpu=99") }))(t)
	e.addPlain("placed-", 2000)
	e.awaitBound(s, 2000)
	// Shedding stops as soon as there is room, and no record here has 100 KB.
	if queued := e.metrics(s)["schedtrace_queue_bytes"]; queued > export.QueueBytes || queued < export.QueueBytes-100_000 {
		t.Errorf("the queue has %.0f bytes, and its cap is %d", queued, export.QueueBytes)
	}

	check(t, spans.Listen(spans.Address()))
	metrics, pending := e.drained(s, 2000), 0
	for _, trace := range schema.Decode(spans.Received().Resources) {
		if strings.HasPrefix(trace.Pod.Name, "pending-") {
			pending++
			contains(t, strings.Join(trace.Damage, " "), "child spans of a schedulingCycle were shed")
		}
	}
	got := spans.Received().Spans
	equal(t, "failures, though they are oldest, and details", []int{pending, got["Filter"]}, []int{20, 0})
	if dropped := metrics[`schedtrace_spans_dropped_total{reason="queue_full"}`]; dropped == 0 || got[schema.CycleSpan] >= 2020 {
		t.Errorf("%v spans were dropped, and these arrived: %v", dropped, got)
	}
	contains(t, s.Log(), "The trace queue is full")
}

func TestBadMessagesLoseNoBatch(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(100, "cpu=4")
	garbled, chatty := e.add(pod("garbled", "").Label("sabotage", "garble")), e.add(pod("chatty", "").Label("sabotage", "name-node"))
	plain := e.add(pod("plain", ""))
	e.startWith(sabotaged(full, "OTEL_BSP_SCHEDULE_DELAY=1000"))
	e.placed(plain)
	equal(t, "reason", e.pending(garbled).Rejections[0].Reason, "bad \uFFFD bytes, 100% \x1b[31mred")
	output := e.recorded("garbled")
	contains(t, output, `100% \x1b[31mred`)
	lacks(t, output, "\x1b")

	c := e.pending(chatty)
	equal(t, "a reason for each node", []int{len(c.Rejections), c.RejectionsCut, c.Rejections[0].Count}, []int{16, 33, 52})
}

func TestPanicIsCountedAndSchedulingGoesOn(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"), node("trapped", "cpu=4").Label("trap", "yes"))
	s := e.startWith(sabotaged())
	e.panics = 1
	c := e.placed(e.add(pod("unlucky", "").Label("sabotage", "panic")))
	equal(t, "the cycle", []string{c.SelectedNode, c.LevelReduced}, []string{"a", schema.ReducedByFault})
	equal(t, "the next", e.placed(e.add(pod("next", ""))).LevelReduced, "")
	contains(t, s.Log(), "Tracing panicked; scheduling goes on")
}
