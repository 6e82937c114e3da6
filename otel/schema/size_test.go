package schema_test

import (
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/schedtrace/schedtrace/otel/narrate"
	. "github.com/schedtrace/schedtrace/otel/schema"
)

// Size comes first, as in the recorder, and must allow for the summary.
func TestSizeIsACloseUpperBound(t *testing.T) {
	for name, words := range map[string][]string{
		"awkward": awkward,
		"short":   {"", "a"},
		"long":    {"", strings.Repeat("n", 253), strings.Repeat("é ", 700), strings.Repeat("\x01", 300), "\xff", strings.Repeat("\xffa", 400)},
	} {
		for seed := range uint64(60) {
			trace, _ := randomTrace(seed, words)
			for _, record := range recordsOf(trace) {
				clearSummary(record)
				size := record.Size()
				narrate.Finish(record)
				sum := 0
				for i, span := range encode(t, record) {
					bound := record.SpanSize(i)
					sum += bound
					actual := proto.Size(&tracepb.ScopeSpans{Spans: []*tracepb.Span{span}})
					slack := actual / 25
					if i == 0 {
						slack += min(300+actual+3*len(record.Reserved.Node), 30+MaxString) // The room for the summary.
					}
					if actual > bound || bound > actual+slack {
						t.Fatalf("%s words, seed %d: %s has %d bytes and the size %d", name, seed, span.GetName(), actual, bound)
					}
				}
				if sum > size || size > sum+sum/25 {
					t.Fatalf("%s words, seed %d: the spans add up to %d and the record has %d", name, seed, sum, size)
				}
			}
		}
	}
}

func clearSummary(record Record) {
	switch {
	case record.Cycle != nil:
		record.Cycle.Summary = ""
	case record.Binding != nil:
		record.Binding.Summary = ""
	case record.Hold != nil:
		record.Hold.Summary = ""
	default:
		record.Eviction.Summary = ""
	}
}

func TestShedDetailsAreMissed(t *testing.T) {
	phases := []Phase{{Name: Filter}, {Name: Score}}
	record := Record{Pod: testPod, Cycle: &Cycle{Span: Span{ID: NewSpanID()}, Outcome: Outcome{Result: Success}, Phases: phases}}
	own := record.Measure().Own
	record.ShedDetails()
	if got := record.Measure(); got != (Measure{Own: own}) {
		t.Errorf("the record measures %+v, and its own span did %+v", got, own)
	}
	got := Decode(resourceOf(t, Source{}, encode(t, record)))[0]
	if !got.Cycles[0].Incomplete || !strings.Contains(strings.Join(got.Damage, " "), "child spans of a schedulingCycle were shed") {
		t.Errorf("the damage is %q", got.Damage)
	}
}
