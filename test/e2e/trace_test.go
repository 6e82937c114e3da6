package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

// rootAttributes reads the first cycle's attributes without the schema package, as a user's tool would.
func (e *env) rootAttributes(p *v1.Pod) map[string]string {
	e.Helper()
	var reply struct {
		Data []struct {
			Spans []struct {
				OperationName string
				Tags          []struct {
					Key   string
					Value json.RawMessage
				}
			}
		}
	}
	check(e, json.Unmarshal(e.jaegerDownload(p), &reply))
	attributes := map[string]string{}
	for _, span := range reply.Data[0].Spans {
		for _, tag := range span.Tags {
			if strings.HasPrefix(span.OperationName, "schedulingCycle ") {
				attributes[tag.Key] = strings.Trim(string(tag.Value), `"`)
			}
		}
	}
	return attributes
}

func (e *env) jaegerDownload(p *v1.Pod) []byte {
	e.Helper()
	return must(cluster.Get(e.ctx, http.DefaultClient, e.jaeger.Query+"/api/traces/"+strings.ReplaceAll(string(p.UID), "-", "")))(e)
}

func TestContractNames(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("big", "cpu=8 memory=8Gi"), node("small", "cpu=2 memory=2Gi"), node("tiny", "cpu=100m"))
	e.start()
	p := e.add(pod("web", "cpu=1 memory=1Gi").Annotation(schema.TraceparentAnnotation, "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"))
	c, got := e.placed(p), e.rootAttributes(p)
	for key, want := range map[string]string{
		"k8s.pod.name": "web", "k8s.pod.uid": string(p.UID), "k8s.namespace.name": "default",
		"scheduler.summary": "Chose big: NodeResourcesFit decided, by a margin of 37; 2 of 3 nodes fit.",
		"scheduler.result":  "Success", "scheduler.selected_node": "big", "scheduler.profile": "default-scheduler",
		"scheduler.attempt": "1", "scheduler.level": "top", "scheduler.path": "scored",
		"scheduler.nodes.total": "3", "scheduler.nodes.evaluated": "3", "scheduler.nodes.feasible": "2", "scheduler.nodes.scored": "2",
		"scheduler.top.1.node": "big", "scheduler.top.2.node": "small", "scheduler.top.3.node": "",
		"scheduler.decided_by": "NodeResourcesFit", "scheduler.margin": "37", "scheduler.tied_nodes": "1",
	} {
		equal(t, key, got[key], want)
	}
	contains(t, got["scheduler.top.1.plugins"], "NodeResourcesFit=87")
	contains(t, e.rawTrace(p), "scheduler.queue_wait_ms", "scheduler.top.1.score", "schedtrace.schema.version", "service.instance.id", fmt.Sprintf(`"v1.%d.`, minor))
	equal(t, "link", fmt.Sprint(c.Links), "[{4bf92f3577b34da6a3ce929d0e0e4736 00f067aa0ba902b7}]")
}

func TestPaths(t *testing.T) {
	e := newEnv(t)
	e.startWith(cluster.SchedulerOptions{Config: `profiles: [{schedulerName: default-scheduler}, {schedulerName: blind, plugins: {score: {disabled: [{name: "*"}]}}},
  {schedulerName: packer, pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]`})
	early := e.add(pod("early", ""))
	none := e.pending(early)
	equal(t, "with no nodes", []string{none.Summary, string(none.Path)}, []string{"The cluster has no nodes.", ""})

	e.addNodes(node("a", "cpu=4 memory=4Gi"))
	only := e.placed(early)
	equal(t, "with one node", []string{string(only.Path), fmt.Sprint(only.Top)}, []string{"only_feasible", "[]"})
	e.remove(early)

	e.addNodes(node("b", "cpu=4 memory=4Gi"), node("c", "cpu=16 memory=16Gi"))
	probe := e.add(pod("probe", "cpu=16"))
	e.placed(probe) // The scheduler has the last node.
	e.remove(probe)

	tie := e.placed(e.add(pod("tie", "cpu=1 memory=1Gi").SchedulerName("packer")))
	equal(t, "a tie", tie.Decision, &schema.Decision{DecidedBy: "tie", TiedNodes: 2, PluginsCut: tie.Decision.PluginsCut})
	equal(t, "its profile, and ranks 1 and 3", []string{tie.Profile, tie.Top[0].Node, tie.Top[2].Node}, []string{"packer", tie.SelectedNode, "c"})

	blind := e.placed(e.add(pod("blind", "").SchedulerName("blind")))
	equal(t, "with no score plugins", []string{string(blind.Path), fmt.Sprint(blind.Nodes, blind.Top)}, []string{"first_feasible", "{3 0 1 1 0} []"})
}

func TestTopSettings(t *testing.T) {
	e := newEnv(t)
	e.addVariety(5, 40)
	e.start("SCHEDTRACE_TOP_NODES= 12", "SCHEDTRACE_TOP_PLUGINS=1 ", "SCHEDTRACE_LEVEL=TOP")
	top := e.placed(e.add(pod("top", "cpu=1")))
	equal(t, "at top", []int{len(top.Top), len(top.Ranked()), len(top.Top[0].Plugins)}, []int{10, 12, 1})
	equal(t, "at detail", len(e.placed(e.add(pod("detail", "cpu=1").Annotation(schema.LevelAnnotation, " Detail\n"))).Ranked()), 12)
	contains(t, e.placed(e.add(pod("typo", "").Annotation(schema.LevelAnnotation, "ful"))).LevelReduced, "is not top, detail or full")
}

// startCollector returns the variables that send a scheduler's spans to it.
func startCollector(t testing.TB, c *collector.Collector, protocol string) []string {
	t.Helper()
	check(t, c.Listen(cluster.FreeAddress()))
	t.Cleanup(c.Close)
	scheme := map[bool]string{true: "http", false: "https"}[c.TLS == nil]
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + scheme + "://" + c.Address(), "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol}
}

// drained waits until the scheduler has bound so many pods and has nothing left to export.
func (e *env) drained(s *cluster.Scheduler, bound int) (metrics cluster.Metrics) {
	e.Helper()
	e.eventually("the export of all spans", func() bool {
		time.Sleep(100 * time.Millisecond)
		last := metrics["schedtrace_spans_created_total"]
		metrics = e.metrics(s)
		return int(metrics["scheduler_pod_scheduling_attempts_count"]) >= bound && metrics["schedtrace_queue_spans"] == 0 && metrics["schedtrace_spans_created_total"] == last
	})
	addsUp(e, metrics)
	return metrics
}

func addsUp(t testing.TB, m cluster.Metrics) {
	t.Helper()
	equal(t, "exported, dropped and queued", m["schedtrace_spans_exported_total"]+m.Sum("schedtrace_spans_dropped_total")+m["schedtrace_queue_spans"], m["schedtrace_spans_created_total"])
}

func TestSamplingOfRealUIDs(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(10, "cpu=4 pods=200")
	spans := &collector.Collector{}
	s := e.start(append(startCollector(t, spans, "grpc"), "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.1", "SCHEDTRACE_LEVEL_RATIOS=detail=0.04")...)
	pods := must(e.CreatePods(e.ctx, 1500, func(i int) *st.PodWrapper { return pod(fmt.Sprint("p", i), "") }))(t)
	e.drained(s, len(pods))

	levels, traced := map[schema.Level]int{}, map[string]bool{}
	for _, trace := range schema.Decode(spans.Received().Resources) {
		levels[trace.Cycles[0].Level]++
		traced[trace.Pod.Name] = true
	}
	// The bounds are five standard deviations wide.
	if len(traced) < 92 || len(traced) > 208 || levels[schema.Detail] < 22 || levels[schema.Detail] > 98 {
		t.Errorf("of 1,500 pods, these were traced: %v", levels)
	}
	for _, p := range pods[:60] {
		equal(t, "whether the Event has an annotation", e.event(p, "Scheduled").Annotations[schema.TraceIDAnnotation] != "", traced[p.Name])
	}
}

func TestUnsampledPodsAreKeptFromTheirFirstFailure(t *testing.T) {
	for _, keep := range []bool{true, false} {
		t.Run(fmt.Sprint("keep=", keep), func(t *testing.T) {
			e := newEnv(t)
			e.addNodes(node("a", "cpu=1"))
			s := e.startWith(sabotaged("OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0", fmt.Sprint("SCHEDTRACE_KEEP_FAILURES=", keep)))
			lucky, unlucky, stalled := e.add(pod("lucky", "")), e.add(pod("unlucky", "cpu=2")), e.add(pod("stalled", "").Label("sabotage", "time-out"))
			e.event(unlucky, "FailedScheduling")
			e.event(stalled, "FailedScheduling")
			e.addNodes(node("b", "cpu=4"))
			equal(t, "level of the annotated pod", e.placed(e.add(pod("asked", "").Annotation(schema.LevelAnnotation, "full"))).Level, schema.Full)
			if keep {
				equal(t, "the first failure, and the success", []string{e.pending(unlucky).Rejections[0].Reason, e.placed(unlucky).SelectedNode}, []string{"Insufficient cpu", "b"})
				equal(t, "the binding that failed", e.attempt(stalled, 1).Binding.FailedPlugin, "Saboteur")
			}
			e.drained(s, 3)
			equal(t, "whether the pod that failed is traced", must(e.backend.GetTrace(e.ctx, idOf(unlucky)))(t) != nil, keep)
			equal(t, "the trace of the pod that never failed", must(e.backend.GetTrace(e.ctx, idOf(lucky)))(t), nil)
			contains(t, e.whyExits(4, "lucky", "--recorded"), "it was not sampled", schema.LevelAnnotation+"=top")
		})
	}
}

func TestEventsLeadToTracesAndBack(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	e.start()
	p := e.add(pod("web", ""))
	event := e.event(p, "Scheduled")
	equal(t, "the Event", event.Message, "Successfully assigned default/web to a")
	annotation := idOf(p).String()
	if minor < 37 {
		annotation = "" // Its Event recorder takes no annotations.
	}
	equal(t, "the annotation", event.Annotations[schema.TraceIDAnnotation], annotation)
	equal(t, "the span's copy", e.placed(p).Binding.Events, []schema.Event{{Reason: "Scheduled", Text: event.Message}})
	contains(t, e.recorded("event/"+event.Name), "Chose a")
}

func TestEventLinkFitsAndLeavesTheConditionAlone(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	url := extender{reject: func(string) string { return strings.Repeat("é", 600) }}.serve(t)
	e.startWith(cluster.SchedulerOptions{Env: []string{"SCHEDTRACE_EVENT_LINK=https://example.invalid/t?q=%7B{trace_id}%7D"}, Config: extenderConfig(url, "filterVerb: filter")})
	p := e.add(pod("web", ""))
	text := e.event(p, "FailedScheduling").Message
	if len(text) > 1024 || !strings.HasSuffix(text, "é ... | trace: https://example.invalid/t?q=%7B"+idOf(p).String()+"%7D") {
		t.Errorf("the Event has %d bytes: %s", len(text), text)
	}
	lacks(t, e.outcome(p).Status.Conditions[0].Message, "trace")
}

func TestTransports(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		t.Run(protocol+" with TLS", func(t *testing.T) {
			e := newEnv(t)
			e.addNodes(node("a", "cpu=1"))
			certificate, key := e.Path("tls.crt"), e.Path("tls.key")
			spans := &collector.Collector{TLS: &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(certificate, key))(t)}, ClientAuth: tls.RequireAnyClientCert}}
			s := e.start(append(startCollector(t, spans, protocol), "OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE="+certificate, "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE="+certificate,
				"OTEL_EXPORTER_OTLP_CLIENT_KEY="+key, "OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20s3cret", "OTEL_EXPORTER_OTLP_COMPRESSION=GZIP",
				"OTEL_SERVICE_NAME=second", "OTEL_RESOURCE_ATTRIBUTES=k8s.cluster.name=prod,")...)
			e.add(pod("web", ""))
			e.drained(s, 1)
			got := spans.Received()
			equal(t, "request", []string{got.Authorization, fmt.Sprint(got.GRPC, got.Spans)}, []string{"Bearer s3cret", fmt.Sprint(protocol == "grpc", " map[bindingCycle:1 schedulingCycle:1]")})
			contains(t, got.Resources[0].GetResource().String(), "second", "k8s.cluster.name", "prod")
		})
	}
	t.Run("HTTP to Jaeger, by default", func(t *testing.T) {
		e := newEnv(t)
		e.start("OTEL_EXPORTER_OTLP_ENDPOINT="+e.jaeger.HTTP, "OTEL_EXPORTER_OTLP_PROTOCOL=")
		equal(t, "nodes", e.pending(e.add(pod("web", ""))).Nodes.Total, 0)
	})
	t.Run("console", func(t *testing.T) {
		e := newEnv(t)
		e.addNodes(node("a", "cpu=1"))
		s := e.start("OTEL_TRACES_EXPORTER=console")
		p := e.add(pod("web", ""))
		e.drained(s, 1)
		contains(t, strings.ReplaceAll(s.Log(), " ", ""), `"traceId":"`+idOf(p).String())
		contains(t, e.recorded("--file", s.LogFile), "Chose a", "bound after")
	})
}

func TestBadSettings(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	stopped := must(e.LaunchScheduler(cluster.SchedulerOptions{Env: []string{"SCHEDTRACE_LEVEL=verbose", "SCHEDTRACE_TOP_NODES=0"}}))(t)
	defer stopped.Kill()
	equal(t, "exit code", stopped.Wait(time.Minute), 1)
	contains(t, stopped.Log(), "SCHEDTRACE_LEVEL", "want one of top, detail, full, off", "SCHEDTRACE_TOP_NODES")

	s := e.start("OTEL_EXPORTER_OTLP_HEADERS=Bearer s3cret")
	equal(t, "node", e.outcome(e.add(pod("web", ""))).Spec.NodeName, "a")
	contains(t, s.Log(), "OTEL_EXPORTER_OTLP_HEADERS: item 1 is malformed", "Tracing is off")
	lacks(t, s.Log(), "s3cret")
	metrics := e.metrics(s)
	equal(t, "metrics", []float64{metrics["schedtrace_enabled"], metrics[`schedtrace_invalid_setting{variable="OTEL_EXPORTER_OTLP_HEADERS"}`]}, []float64{0, 1})
	s.Kill()

	lenient := e.start("OTEL_EXPORTER_OTLP_COMPRESSION=zstd", "OTEL_EXPORTER_OTLP_TIMEOUT=10s", "OTEL_TRACES_EXPORTER=otlp,console",
		"OTEL_TRACES_SAMPLER=xray", "OTEL_RESOURCE_ATTRIBUTES=s3cret", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=1")
	equal(t, "node in the trace", e.placed(e.add(pod("traced", ""))).SelectedNode, "a")
	metrics = e.metrics(lenient)
	equal(t, "metrics, and warnings", []float64{metrics["schedtrace_enabled"], metrics.Sum("schedtrace_invalid_setting"), float64(strings.Count(lenient.Log(), "Invalid tracing setting"))}, []float64{1, 5, 5})
	lacks(t, lenient.Log(), "s3cret")

	off := e.start("OTEL_EXPORTER_OTLP_ENDPOINT=")
	equal(t, "lines about tracing", strings.Count(off.Log(), "Tracing is"), 1)
	contains(t, off.Log(), "neither OTEL_EXPORTER_OTLP_ENDPOINT nor OTEL_TRACES_EXPORTER is set")
}

func TestSkewIsWarnedOf(t *testing.T) {
	e := newEnv(t)
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/version" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"gitVersion": "v1.%d.2-vendor.1"}`, minor-1)
	}))
	defer old.Close()
	s := must(cluster.StartProcess(e.Dir, cluster.Program("kube-scheduler"), nil, "--master="+old.URL, "--secure-port=0", "--leader-elect=false"))(t)
	defer s.Kill()
	e.eventually("the warning", func() bool { return strings.Contains(s.Log(), "Unsupported version skew") })

	matching := e.start()
	e.pending(e.add(pod("web", "")))
	lacks(t, matching.Log(), "skew")
}
