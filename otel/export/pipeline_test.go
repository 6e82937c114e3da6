package export

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/trace"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/collector"
)

var testSource = schema.Source{Service: "kube-scheduler", Instance: "host_1", Kubernetes: "v1.37.2", Schedtrace: "v1.2.3", SchemaVersion: schema.Version}

func forBothProtocols(t *testing.T, test func(*testing.T, Protocol)) {
	for _, protocol := range []Protocol{GRPC, HTTP} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

// configFor sends nothing before the end, unless much is waiting.
func configFor(protocol Protocol, address string) Config {
	return Config{Protocol: protocol, Endpoint: url.URL{Scheme: "http", Host: address, Path: "/v1/traces"}, Delay: time.Hour}
}

func listen(t *testing.T, protocol Protocol, spans *collector.Collector) Config {
	t.Helper()
	if err := spans.Listen("127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(spans.Close)
	return configFor(protocol, spans.Address())
}

type testPipeline struct {
	*Pipeline
	panics atomic.Int64
}

func start(t *testing.T, config Config, records ...schema.Record) *testPipeline {
	t.Helper()
	p := &testPipeline{}
	var err error
	p.Pipeline, err = New(config, testSource, func(any, []byte) { p.panics.Add(1) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.abort)
	for _, record := range records {
		p.Submit(record)
	}
	return p
}

// finish returns the counts of spans once all is settled.
func (p *testPipeline) finish() Stats {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	p.Close(ctx)
	stats := p.Stats()
	stats.ExportedBytes = 0
	stats.FailedRequests = 0
	return stats
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		t.Fatalf("timed out waiting for %s", what)
	}
}

func rejectFirstSpan(_ context.Context, request *collectorpb.ExportTraceServiceRequest, response *collectorpb.ExportTraceServiceResponse) error {
	scope := request.GetResourceSpans()[0].GetScopeSpans()[0]
	scope.Spans = scope.Spans[1:]
	response.PartialSuccess = &collectorpb.ExportTracePartialSuccess{RejectedSpans: 1, ErrorMessage: "one too many"}
	return nil
}

func TestEverySpanIsAccountedFor(t *testing.T) {
	forBothProtocols(t, func(t *testing.T, protocol Protocol) {
		partial := &collector.Collector{}
		partial.SetFault(rejectFirstSpan)
		if got := start(t, listen(t, protocol, partial), hold(10), hold(10), hold(10)).finish(); got != (Stats{Created: 3, Exported: 2, Dropped: Drops{Refused: 1}}) {
			t.Errorf("a partial success gives %+v", got)
		}
		lowLimit := &collector.Collector{MaxBytes: 2000}
		if got := start(t, listen(t, protocol, lowLimit), hold(500), hold(500), hold(2000), hold(500)).finish(); got != (Stats{Created: 4, Exported: 3, Dropped: Drops{Refused: 1}}) {
			t.Errorf("a receiver with a low limit gives %+v", got)
		}

		broken := schema.Record{Pod: newPod(), Cycle: &schema.Cycle{Ranking: &schema.Ranking{Rows: make([]schema.Row, 1)}}}
		huge := hold(QueueBytes)
		p := start(t, listen(t, protocol, &collector.Collector{}), huge)
		p.maker.tracer = panicsOn{Tracer: p.maker.tracer, name: schema.RankingSpan}
		p.Submit(broken)
		p.Submit(hold(10))
		if got := p.finish(); p.panics.Load() != 1 || got != (Stats{Created: 4, Exported: 1, Dropped: Drops{Panic: 2, QueueFull: 1}}) {
			t.Errorf("a panic and a full queue give %+v, and %d panics", got, p.panics.Load())
		}
	})
}

type panicsOn struct {
	trace.Tracer
	name string
}

func (p panicsOn) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if name == p.name {
		panic("a bug")
	}
	return p.Tracer.Start(ctx, name, options...)
}

// resourceBytes is more than a request has besides its spans.
const resourceBytes = 400

func TestConcurrentRecordsArriveInBatchesBelowTheLimit(t *testing.T) {
	spans := &collector.Collector{CountOnly: true}
	p := start(t, listen(t, GRPC, spans))
	var charged atomic.Int64
	var submitters sync.WaitGroup
	for range 5000 {
		submitters.Go(func() {
			record := hold(1000)
			charged.Add(int64(record.Size()))
			p.Submit(record)
		})
	}
	submitters.Wait()
	if got := p.finish(); got != (Stats{Created: 5000, Exported: 5000}) {
		t.Errorf("got %+v", got)
	}
	received := spans.Received()
	if received.LargestRequest > batchBytes || received.Bytes/received.Requests < wakeBytes/4 {
		t.Errorf("%d bytes came in %d requests of up to %d", received.Bytes, received.Requests, received.LargestRequest)
	}
	exported := p.Stats().ExportedBytes
	if exported > received.Bytes || exported < received.Bytes-received.Requests*resourceBytes {
		t.Errorf("%d bytes were counted, and %d received", exported, received.Bytes)
	}
	if charged := int(charged.Load()); charged < exported || charged > exported+exported/5 {
		t.Errorf("%d bytes were charged, and %d exported", charged, exported)
	}
}

func TestOneRecordIsSplitOverRequests(t *testing.T) {
	forBothProtocols(t, func(t *testing.T, protocol Protocol) {
		for _, limit := range []int{batchBytes, 300_000} {
			record := withPhases(2, 0)
			record.Cycle.Ranking = &schema.Ranking{Plugins: plugins[:1]}
			for i := range 5000 {
				record.Cycle.Ranking.Rows = append(record.Cycle.Ranking.Rows, schema.Row{Node: fmt.Sprintf("%0253d", i), Scores: []int64{1}})
			}
			count := record.Spans()
			spans := &collector.Collector{MaxBytes: limit}
			p := start(t, listen(t, protocol, spans), record)
			if got := p.finish(); got != (Stats{Created: count, Exported: count}) || (p.Stats().FailedRequests == 0) != (limit == batchBytes) {
				t.Errorf("with a limit of %d, got %+v", limit, p.Stats())
			}
			if got := schema.Decode(spans.Received().Resources)[0]; got.Damage != nil || len(got.Cycles[0].Ranked()) != 5000 {
				t.Errorf("with a limit of %d, the damage is %q", limit, got.Damage)
			}
		}
	})
}

func TestVariablesOfTheSDKChangeNothing(t *testing.T) {
	for _, limit := range []string{"ATTRIBUTE_VALUE_LENGTH", "ATTRIBUTE_COUNT", "SPAN_ATTRIBUTE_VALUE_LENGTH", "SPAN_ATTRIBUTE_COUNT", "SPAN_EVENT_COUNT", "SPAN_LINK_COUNT", "EVENT_ATTRIBUTE_COUNT"} {
		t.Setenv("OTEL_"+limit+"_LIMIT", "1")
	}
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_SERVICE_NAME", "other")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "\xff=%ff,extra=1,malformed")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=other")
	for _, protocol := range []Protocol{GRPC, HTTP} {
		record := withPhases(1, 100)
		record.Cycle.Events = slices.Repeat([]schema.Event{{Reason: "Scheduled", Text: "a text"}}, 200)
		record.Cycle.Links = slices.Repeat([]schema.Link{{TraceID: schema.TraceID{1}, SpanID: schema.SpanID{1}}}, 200)
		spans := &collector.Collector{}
		config := listen(t, protocol, spans)
		config.Resource = map[string]string{"service.instance.id": "mine", "schedtrace.schema.version": "9", "bad\xff": strings.Repeat("x", 3000)}
		start(t, config, record).finish()

		received := spans.Received()
		got := schema.Decode(received.Resources)[0]
		source := testSource
		source.Instance = "mine"
		if diff := cmp.Diff(&schema.Trace{ID: schema.TraceIDOf(record.Pod.UID), Pod: record.Pod, Sources: []schema.Source{source}, Cycles: []schema.Cycle{*record.Cycle}}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", protocol, diff)
		}
		resource := received.Resources[0]
		if attributes := resource.GetResource().GetAttributes(); len(attributes) != 6 || len(attributes[0].GetValue().GetStringValue()) > schema.MaxString || received.Authorization != "" {
			t.Errorf("the resource has %v, and the request the authorization %q", attributes, received.Authorization)
		}
	}
}

func TestRequestsSayWhatMadeThem(t *testing.T) {
	forBothProtocols(t, func(t *testing.T, protocol Protocol) {
		spans := &collector.Collector{}
		start(t, listen(t, protocol, spans), hold(1)).finish()
		received := spans.Received()
		scope := received.Resources[0].GetScopeSpans()[0]
		const sampledAndLocal = 0x101
		if !strings.HasPrefix(received.UserAgent, "schedtrace/v1.2.3 OTel-OTLP-Exporter-Go/") || scope.GetSpans()[0].GetFlags() != sampledAndLocal ||
			scope.GetScope().GetName() != scopeName || scope.GetScope().GetVersion() != "v1.2.3" ||
			!strings.HasPrefix(scope.GetSchemaUrl(), "https://opentelemetry.io/schemas/") || received.Resources[0].GetSchemaUrl() != scope.GetSchemaUrl() {
			t.Errorf("%q sent %v", received.UserAgent, received.Resources)
		}
	})
}
