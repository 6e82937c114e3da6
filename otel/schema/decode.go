package schema

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

// maxDamage bounds Trace.Damage.
const maxDamage = 10

// Decode returns the traces in the spans, oldest first. It passes over spans that are not ours and
// copies of a span, and reads what it can of damaged ones.
func Decode(resources []*tracepb.ResourceSpans) []*Trace {
	byID := map[TraceID]*decoder{}
	var decoders []*decoder
	for _, resource := range resources {
		source := read[Source](newReader(resource.GetResource().GetAttributes(), nil))
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if !isRead(span.GetName()) {
					continue
				}
				var id TraceID
				copy(id[:], span.GetTraceId())
				if byID[id] == nil {
					byID[id] = &decoder{trace: &Trace{ID: id}, seen: map[SpanID]bool{}, children: map[SpanID][]*tracepb.Span{}}
					decoders = append(decoders, byID[id])
				}
				byID[id].add(source, span)
			}
		}
	}
	traces := make([]*Trace, len(decoders))
	for i, d := range decoders {
		traces[i] = d.finish()
	}
	slices.SortStableFunc(traces, func(a, b *Trace) int { return a.Start().Compare(b.Start()) })
	return traces
}

// Start is when the first record began.
func (t *Trace) Start() time.Time {
	var starts []time.Time
	if len(t.Holds) > 0 {
		starts = append(starts, t.Holds[0].Start)
	}
	if len(t.Cycles) > 0 {
		starts = append(starts, t.Cycles[0].Start)
	}
	if len(t.Evictions) > 0 {
		starts = append(starts, t.Evictions[0].Start)
	}
	if len(starts) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(starts, time.Time.Compare)
}

// isRead is false of others' spans, and of ours that are only for the eye.
func isRead(name string) bool {
	return slices.Contains([]string{CycleSpan, BindingSpan, HoldSpan, EvictionSpan}, KindOf(name)) ||
		name == RankingSpan || name == RejectedSpan || slices.Contains(PhaseNames, PhaseName(name))
}

// decoder assembles one trace.
type decoder struct {
	trace    *Trace
	spans    []*tracepb.Span
	seen     map[SpanID]bool
	children map[SpanID][]*tracepb.Span
	// faults counts all damage, also past maxDamage.
	faults int
}

func (d *decoder) add(source Source, span *tracepb.Span) {
	if id := spanIDOf(span.GetSpanId()); !d.seen[id] {
		d.seen[id] = true
		d.spans = append(d.spans, span)
	}
	if slices.Contains(d.trace.Sources, source) || len(d.trace.Sources) >= 100 {
		return
	}
	d.trace.Sources = append(d.trace.Sources, source)
	if source.SchemaVersion > Version {
		d.damaged("the trace has format version %d and this reader knows %d: upgrade it", source.SchemaVersion, Version)
	}
}

func (d *decoder) damaged(format string, args ...any) {
	if d.faults++; d.faults <= maxDamage {
		d.trace.Damage = append(d.trace.Damage, fmt.Sprintf(format, args...))
	}
}

func (d *decoder) finish() *Trace {
	slices.SortStableFunc(d.spans, func(a, b *tracepb.Span) int { return cmp.Compare(a.GetStartTimeUnixNano(), b.GetStartTimeUnixNano()) })
	for _, span := range d.spans {
		parent := spanIDOf(span.GetParentSpanId())
		d.children[parent] = append(d.children[parent], span)
	}
	t := d.trace
	for _, span := range d.spans {
		if t.Pod.UID == "" {
			t.Pod = decodeSpan[Pod](d, span)
		}
		kind := KindOf(span.GetName())
		switch parent := spanIDOf(span.GetParentSpanId()); {
		case kind == HoldSpan:
			hold := decodeSpan[Hold](d, span)
			hold.Span = metaOf(span)
			t.Holds = append(t.Holds, hold)
		case kind == EvictionSpan:
			eviction := decodeSpan[Eviction](d, span)
			eviction.Span = metaOf(span)
			t.Evictions = append(t.Evictions, eviction)
		case kind == CycleSpan:
			t.Cycles = append(t.Cycles, d.cycle(span))
		case kind == BindingSpan && !d.seen[parent]:
			d.damaged("the scheduling cycle of a binding is missing")
			binding := d.binding(span)
			t.Cycles = append(t.Cycles, Cycle{Span: Span{ID: parent, Start: binding.Start, End: binding.Start},
				Outcome: Outcome{Result: Success}, Binding: binding, Incomplete: true})
		}
	}
	return t
}

func (d *decoder) cycle(span *tracepb.Span) Cycle {
	faults := d.faults
	c := decodeSpan[Cycle](d, span)
	c.Span = metaOf(span)
	var (
		ranking  []rankingChunk
		rejected []rejectedChunk
		binding  *tracepb.Span
	)
	for _, child := range d.children[c.ID] {
		switch KindOf(child.GetName()) {
		case BindingSpan:
			binding = child
		case RankingSpan:
			ranking = append(ranking, decodeSpan[rankingChunk](d, child))
		case RejectedSpan:
			rejected = append(rejected, decodeSpan[rejectedChunk](d, child))
		}
	}
	c.Phases, c.Ranking, c.AllRejected = d.phases(c.ID), d.joinRanking(ranking), joinRejected(rejected)
	d.checkChildren(span, len(c.Phases)+len(ranking)+len(rejected))
	if c.Result == "" {
		d.damaged("attempt %d has no result", c.Attempt)
	}
	c.Incomplete = d.faults > faults
	if binding != nil {
		c.Binding = d.binding(binding)
	}
	return c
}

func (d *decoder) binding(span *tracepb.Span) *Binding {
	b := decodeSpan[Binding](d, span)
	b.Span = metaOf(span)
	b.Phases = d.phases(b.ID)
	d.checkChildren(span, len(b.Phases))
	return &b
}

func (d *decoder) checkChildren(span *tracepb.Span, found int) {
	if want := decodeSpan[children](d, span).Count; found < want {
		d.damaged("%d of the %d child spans of a %s were shed, lost or not stored yet", want-found, want, KindOf(span.GetName()))
	}
}

func (d *decoder) phases(parent SpanID) (phases []Phase) {
	for _, span := range d.children[parent] {
		if name := PhaseName(span.GetName()); slices.Contains(PhaseNames, name) {
			phase := decodeSpan[Phase](d, span)
			phase.Span, phase.Name = metaOf(span), name
			phases = append(phases, phase)
		}
	}
	return phases
}

// joinRanking stops at the first gap, so that a row's position is always its rank.
func (d *decoder) joinRanking(chunks []rankingChunk) *Ranking {
	if len(chunks) == 0 {
		return nil
	}
	slices.SortFunc(chunks, func(a, b rankingChunk) int { return cmp.Compare(a.FirstRank, b.FirstRank) })
	table := &Ranking{Plugins: chunks[0].Plugins}
	for _, chunk := range chunks {
		if chunk.FirstRank != len(table.Rows)+1 {
			d.damaged("the ranking has a gap after rank %d", len(table.Rows))
			return table
		}
		for _, row := range chunk.Rows {
			if row.Node == "" || len(row.Scores) != len(table.Plugins) {
				d.damaged("the ranking cannot be read after rank %d", len(table.Rows))
				return table
			}
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

func joinRejected(chunks []rejectedChunk) (groups []RejectedGroup) {
	slices.SortFunc(chunks, func(a, b rejectedChunk) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.First, b.First))
	})
	for i, chunk := range chunks {
		if i > 0 && chunk.Group == chunks[i-1].Group {
			groups[len(groups)-1].Nodes = append(groups[len(groups)-1].Nodes, chunk.Nodes...)
		} else {
			groups = append(groups, chunk.RejectedGroup)
		}
	}
	return groups
}

func decodeSpan[T any](d *decoder, span *tracepb.Span) T {
	r := newReader(span.GetAttributes(), span.GetEvents())
	record := read[T](r)
	for _, err := range r.errs {
		d.damaged("%s span: %s", KindOf(span.GetName()), Clip(err.Error(), 200))
	}
	return record
}

func metaOf(span *tracepb.Span) Span {
	meta := Span{
		ID:    spanIDOf(span.GetSpanId()),
		Start: time.Unix(0, int64(span.GetStartTimeUnixNano())).UTC(),
		End:   time.Unix(0, int64(span.GetEndTimeUnixNano())).UTC(),
	}
	for _, link := range span.GetLinks() {
		target := Link{SpanID: spanIDOf(link.GetSpanId())}
		copy(target.TraceID[:], link.GetTraceId())
		meta.Links = append(meta.Links, target)
	}
	return meta
}

func spanIDOf(raw []byte) (id SpanID) {
	copy(id[:], raw)
	return id
}
