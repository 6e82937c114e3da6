package schema

import (
	"reflect"
	"slices"
)

// Footprint is the room that some spans of a record take, in bytes.
type Footprint struct {
	// OTLP is a close upper bound of the spans in a request.
	OTLP int
	// Heap estimates what they keep alive while they are a record.
	Heap int
}

// Measure is a record's footprint, in the two parts that a queue sheds.
type Measure struct{ Own, Details Footprint }

// RowBytes is about the size of a node's name and scores in a table.
func RowBytes(node string, plugins int) int { return len(node) + 10 + 4*plugins }

// Size is a close upper bound of the record's spans in OTLP, with the summary that may be yet to come.
func (r *Record) Size() int {
	m := r.Measure()
	return m.Own.OTLP + m.Details.OTLP
}

// Measure walks the record once and remembers the result, so call it only when the recorder is done with it.
func (r *Record) Measure() Measure {
	if r.measure == (Measure{}) {
		r.measure = measure(r)
	}
	return r.measure
}

// SpanSize is a close upper bound of one span, once the lists are sorted.
func (r *Record) SpanSize(index int) int {
	if index == 0 {
		return r.Measure().Own.OTLP
	}
	var s sizer
	return framed(s.podBytes(r.Pod) + s.span(r.outline(index)))
}

// sortingBytes allows for narrate.Finish, which moves nodes between chunks and so can lengthen their prefixes.
const sortingBytes = 8

func measure(r *Record) (m Measure) {
	var own, details sizer
	pod := own.podBytes(r.Pod)
	own.text = 0 // No summary names its own pod.
	outline := r.outline(0)
	size := pod + own.span(outline)
	m.Own.OTLP = framed(size + summaryBytes(r, own.text))
	m.Own.Heap = own.heap + len(r.Pod.Name) + len(r.Pod.UID) + allocated(int(outline.body.Type().Size()))

	for index := 1; index < r.Spans(); index++ {
		detail := r.outline(index)
		m.Details.OTLP += framed(pod + details.span(detail))
		if detail.name == RankingSpan || detail.name == RejectedSpan {
			m.Details.OTLP += sortingBytes
		}
	}
	switch {
	case r.Cycle != nil:
		m.Details.Heap = details.heap + arrayBytes(r.Cycle.Phases) + r.Cycle.Ranking.heap(r.Table) + arrayBytes(r.Cycle.AllRejected)
	case r.Binding != nil:
		m.Details.Heap = details.heap + arrayBytes(r.Binding.Phases)
	}
	return m
}

// A summary has words of its own, and otherwise quotes its span.
const (
	summaryKey   = "scheduler.summary"
	choiceWords  = 128
	failureWords = 160
	// reasonWords go with each rejection.
	reasonWords = 24
	// timeoutWords go with Cycle.TimedOutPlugin.
	timeoutWords = 96
)

// summaryBytes is the room for what narrate.Finish will write, given the length of all text in the span.
func summaryBytes(r *Record, text int) int {
	length := failureWords + text + clippedLength(r.Reserved.Node)
	switch c := r.Cycle; {
	case r.Binding != nil && r.Binding.Result == Success:
		return 0
	case c != nil && c.Result == Success && !slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Futile != nil }):
		length = choiceWords + clippedLength(c.SelectedNode)
		if c.Decision != nil {
			length += clippedLength(c.Decision.DecidedBy)
		}
		if len(c.Narrowings) > 0 {
			length += clippedLength(c.Narrowings[0].Plugin)
		}
	case c != nil:
		length += reasonWords * len(c.Rejections)
	}
	if r.Cycle != nil && r.Cycle.TimedOutPlugin != "" {
		length += timeoutWords + clippedLength(r.Cycle.TimedOutPlugin)
	}
	return attributeBytes(summaryKey, framed(min(length, MaxString)))
}

// heap counts all of a recycled table, which may have served more nodes before.
func (r *Ranking) heap(table *TableMemory) int {
	switch {
	case r == nil:
		return 0
	case table != nil:
		return arrayBytes(table.rows) + arrayBytes(table.Cells)
	}
	return arrayBytes(r.Rows) + allocated(8*len(r.Rows)*len(r.Plugins))
}

func arrayBytes[T any](items []T) int {
	return allocated(cap(items) * int(reflect.TypeFor[T]().Size()))
}

// allocated allows for the allocator's size classes, which waste a sixteenth on average.
func allocated(bytes int) int { return bytes + bytes/16 }
