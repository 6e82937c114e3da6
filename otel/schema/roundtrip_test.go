package schema_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/schedtrace/schedtrace/otel/export"
	. "github.com/schedtrace/schedtrace/otel/schema"
)

var testPod = Pod{Namespace: "default", Name: "web", UID: "0af76519-16cd-43dd-8448-eb211c80319c"}

// receiver keeps the last request as it would be read from the wire.
type receiver struct {
	otlptrace.Client
	request tracepb.TracesData
}

func (r *receiver) UploadTraces(_ context.Context, resources []*tracepb.ResourceSpans) error {
	wire, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: resources})
	if err != nil {
		return err
	}
	return proto.Unmarshal(wire, &r.request)
}

// send takes a record through the SDK and its exporter.
func send(t testing.TB, source Source, record Record) *tracepb.ResourceSpans {
	t.Helper()
	client := &receiver{}
	spans := export.NewSpanMaker(source, nil).Append(nil, &record, 0, record.Spans())
	if err := otlptrace.NewUnstarted(client).ExportSpans(t.Context(), spans); err != nil {
		t.Fatal(err)
	}
	return client.request.GetResourceSpans()[0]
}

func encode(t testing.TB, record Record) []*tracepb.Span {
	t.Helper()
	spans := send(t, Source{}, record).GetScopeSpans()[0].GetSpans()
	if len(spans) != record.Spans() {
		t.Fatalf("%d spans were promised and %d encoded", record.Spans(), len(spans))
	}
	return spans
}

func resourceOf(t testing.TB, source Source, spans []*tracepb.Span) []*tracepb.ResourceSpans {
	t.Helper()
	resource := send(t, source, Record{Hold: &Hold{}})
	resource.ScopeSpans[0].Spans = spans
	return []*tracepb.ResourceSpans{resource}
}

func recordsOf(trace *Trace) (records []Record) {
	for i := range trace.Cycles {
		c := &trace.Cycles[i]
		records = append(records, Record{Pod: trace.Pod, Cycle: c})
		if c.Binding != nil {
			records = append(records, Record{Pod: trace.Pod, Binding: c.Binding, Reserved: Reservation{Cycle: c.ID, Node: c.SelectedNode, TitleFrom: c.Start}})
		}
	}
	for i := range trace.Holds {
		records = append(records, Record{Pod: trace.Pod, Hold: &trace.Holds[i]})
	}
	for i := range trace.Evictions {
		records = append(records, Record{Pod: trace.Pod, Eviction: &trace.Evictions[i]})
	}
	return records
}

func encodeTrace(t testing.TB, trace *Trace) (spans []*tracepb.Span) {
	t.Helper()
	for _, record := range recordsOf(trace) {
		spans = append(spans, encode(t, record)...)
	}
	return spans
}

// generator fills every field of a record, so a field that the encoding forgets fails the round trip.
type generator struct {
	*rand.Rand
	clock time.Time
	// Strings are made of two words.
	words []string
}

var awkward = []string{"", "plain", "a b", `say "hi"`, "k=v=w", "\\", "tab\tline\n", "é✓", "\x1b[0m", "[1]", "true", "\u00a0"}

func (g *generator) fill(v reflect.Value) {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		g.clock = g.clock.Add(time.Duration(1 + g.IntN(1e9)))
		*value = g.clock
	case *Evidence:
		g.fill(v.Field(0))
		g.fill(allocate(v.Field(1 + g.IntN(v.NumField()-1))))
	case *Ranking:
		g.fill(v.Field(0))
		for i := range 1 + g.IntN(3)*400 {
			value.Rows = append(value.Rows, Row{Node: fmt.Sprint("node-", i), Total: g.Int64() - g.Int64(), Scores: slices.Repeat([]int64{int64(i) - 3}, len(value.Plugins))})
		}
	default:
		g.fillKind(v)
	}
	g.makeValid(v.Addr().Interface())
}

func allocate(pointer reflect.Value) reflect.Value {
	pointer.Set(reflect.New(pointer.Type().Elem()))
	return pointer.Elem()
}

func (g *generator) fillKind(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(g.words[g.IntN(len(g.words))] + g.words[g.IntN(len(g.words))])
	case reflect.Bool:
		v.SetBool(g.IntN(2) == 0)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(int64(g.IntN(3)) * (g.Int64N(2e9) - 1e9))
	case reflect.Uint8:
		v.SetUint(1 + g.Uint64N(255))
	case reflect.Float64:
		v.SetFloat([]float64{g.Float64() * 1e4, float64(g.IntN(1e7)) / 1000}[g.IntN(2)])
	case reflect.Pointer:
		if g.IntN(3) > 0 {
			g.fill(allocate(v))
		}
	case reflect.Slice:
		n := g.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			g.fill(v.Index(i))
		}
	default:
		for i := range v.NumField() {
			g.fill(v.Field(i))
		}
	}
}

// makeValid sets what no real record lacks.
func (g *generator) makeValid(record any) {
	switch r := record.(type) {
	case *Outcome:
		r.Result = []Result{Success, Unschedulable, Error}[g.IntN(3)]
	case *Phase:
		r.Name = PhaseNames[g.IntN(len(PhaseNames))]
	case *RejectedGroup:
		r.Nodes = append(r.Nodes, slices.Repeat([]string{"node"}, 1+g.IntN(2)*600)...)
	case *Cycle:
		r.Incomplete = false
	case *Preemption:
		r.Outcome = PreemptionNominated
	case *Group:
		r.Result = Success
	case *Trace:
		r.Pod, r.ID, r.Damage = testPod, TraceIDOf(testPod.UID), nil
		r.Sources, r.Holds = []Source{{Service: "kube-scheduler", SchemaVersion: Version}}, append(r.Holds, Hold{Span: Span{ID: NewSpanID(), Start: g.clock, End: g.clock}})
	}
}

func randomTrace(seed uint64, words []string) (*Trace, *generator) {
	trace, g := &Trace{}, &generator{Rand: rand.New(rand.NewPCG(seed, 0)), clock: time.Unix(1.8e9, 0).UTC(), words: words}
	g.fill(reflect.ValueOf(trace).Elem())
	return trace, g
}

// Backends reorder spans and span events, and a retry can store a span twice.
func TestDecodingWhatWasEncodedGivesTheSameRecord(t *testing.T) {
	for seed := range uint64(150) {
		want, g := randomTrace(seed, awkward)
		spans := encodeTrace(t, want)
		spans = append(spans, encodeTrace(t, want)[g.IntN(len(spans))])
		g.Shuffle(len(spans), reflect.Swapper(spans))
		for _, span := range spans {
			g.Shuffle(len(span.Events), reflect.Swapper(span.Events))
		}
		got := Decode(resourceOf(t, want.Sources[0], spans))
		if diff := cmp.Diff([]*Trace{want}, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
	}
}

func TestMissingSpansAreNoticed(t *testing.T) {
	rows := slices.Repeat([]Row{{Node: "node", Total: 1, Scores: []int64{1}}}, 1200)
	trace := &Trace{Pod: testPod, Cycles: []Cycle{{
		Span: Span{ID: NewSpanID()}, Outcome: Outcome{Result: Success}, Ranking: &Ranking{Plugins: []string{"Fit"}, Rows: rows}, Binding: &Binding{Span: Span{ID: NewSpanID()}},
	}}}
	spans := encodeTrace(t, trace)
	for lost, keptRows := range []int{0, 0, 496, 992} {
		got := Decode(resourceOf(t, Source{}, slices.Delete(slices.Clone(spans), lost, lost+1)))[0]
		if c := got.Cycles[0]; !c.Incomplete || len(got.Damage) == 0 || len(c.Ranked()) != keptRows {
			t.Errorf("without span %d: incomplete %t, %d rows, damage %q", lost, c.Incomplete, len(c.Ranked()), got.Damage)
		}
	}
	if got := Decode(resourceOf(t, Source{SchemaVersion: Version + 1}, spans))[0]; len(got.Damage) != 1 || len(got.Cycles[0].Ranked()) != 1200 {
		t.Errorf("a later version gives the damage %q", got.Damage)
	}
}

func TestNoStringIsInvalidOrTooLong(t *testing.T) {
	for _, long := range []string{strings.Repeat("é", 3000), strings.Repeat("\xff\x01", 3000)} {
		c := &Cycle{Summary: long, Outcome: Outcome{Result: Error, Message: long}, Top: []RankedNode{{Plugins: []PluginScore{{Plugin: long}}}},
			Evidence: []Evidence{{Plugin: long, Volume: &Volume{Claim: long, Volume: long, Class: long, Requires: long, NodeHas: long}}}}
		span := encode(t, Record{Pod: testPod, Cycle: c})[0]
		texts := []string{span.GetStatus().GetMessage()}
		for _, attr := range span.GetAttributes() {
			texts = append(texts, attr.GetValue().GetStringValue())
			for _, item := range attr.GetValue().GetArrayValue().GetValues() {
				texts = append(texts, item.GetStringValue())
			}
		}
		if !strings.HasSuffix(texts[0], " bytes cut)") || slices.ContainsFunc(texts, func(text string) bool { return len(text) > MaxString || !utf8.ValidString(text) }) {
			t.Errorf("the strings are %q", texts)
		}
	}
}

func TestTraceIDIsTheUIDWithoutDashes(t *testing.T) {
	if got := TraceIDOf(testPod.UID).String(); got != "0af7651916cd43dd8448eb211c80319c" {
		t.Errorf("got %s", got)
	}
	for _, uid := range []string{"", "no-uuid", "00000000-0000-0000-0000-000000000000"} {
		if TraceIDOf(uid) == (TraceID{}) {
			t.Errorf("%q gives the ID that OTLP forbids", uid)
		}
	}
}
