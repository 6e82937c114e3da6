package schema

import "encoding/binary"

// A record may have one back-dated span, its last. It is a root beside the record's own: Jaeger warns of a child
// that starts before its parent, and hides children when a link opens on a span. It ends no earlier than the
// record starts, so Tempo, which files a span under the time of its arrival, still finds it.

// minWait is the shortest wait that gets a span.
const minWait Millis = 100

func (r *Record) hasBackdated() bool {
	switch {
	case r.backdatedShed:
		return false
	case r.Cycle != nil:
		// A wait before the first attempt would be the earliest root, and so the title of the trace.
		return r.Cycle.Attempt > 1 && r.Cycle.Queue.Wait >= minWait
	}
	return r.Binding != nil && !r.Reserved.TitleFrom.IsZero()
}

// noAttributes keeps a back-dated span out of every search and count but those by pod.
var noAttributes = bodyOf(&struct{}{})

func (r *Record) backdated() outline {
	if c := r.Cycle; c != nil {
		span := Span{ID: backdatedID(c.ID), Start: c.Start.Add(-c.Queue.Wait.Duration()), End: c.Start}
		return outline{name: c.Queue.spanName(), span: span, body: noAttributes}
	}
	span := Span{ID: backdatedID(r.Binding.ID), Start: r.Reserved.TitleFrom, End: r.Binding.End}
	return outline{name: r.Binding.titleName(), span: span, body: noAttributes}
}

// backdatedID is the same in a retry. It flips a bit that no chunkID does.
func backdatedID(own SpanID) (id SpanID) {
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(own[:])^1<<63)
	return id
}
