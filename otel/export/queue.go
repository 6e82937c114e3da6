package export

import (
	"container/list"
	"slices"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// entry is a record in the queue, or in the batch that is being sent. A batch's entries belong to the sender.
type entry struct {
	record schema.Record
	// settled counts the leading spans that were exported or refused. A large record takes several requests.
	settled int
	// narrated says that narrate.Finish has run.
	narrated bool
	// yields lets other records go first, once.
	yields bool

	inRecords, inDetails *list.Element
}

// entryBytes is about the heap of an entry and its list elements.
const entryBytes = 256

// bytes is what the entry is charged: its size in OTLP or in memory, whichever is larger.
func (e *entry) bytes() int {
	m := e.record.Measure()
	return max(m.Own.OTLP+m.Details.OTLP, m.Own.Heap+m.Details.Heap+entryBytes)
}

func (e *entry) unsettled() int { return e.record.Spans() - e.settled }

// queue holds the records that wait to be sent. It is not safe for concurrent use.
type queue struct {
	limit int
	// bytes includes the batch that is being sent.
	bytes int
	// Each waiting entry is in one of these, oldest first.
	successes, failures list.List
	// One with details is also in one of these. Any tenant can request details, by an annotation.
	requestedDetails, details list.List
}

func (q *queue) recordsOf(e *entry) *list.List {
	if e.record.Failure {
		return &q.failures
	}
	return &q.successes
}

func (q *queue) detailsOf(e *entry) *list.List {
	if e.record.Requested {
		return &q.requestedDetails
	}
	return &q.details
}

func oldest(entries *list.List) *entry { return entries.Front().Value.(*entry) }

func (q *queue) empty() bool { return q.successes.Len()+q.failures.Len() == 0 }

// add makes room by shedding the oldest of the spans that are worth least, and returns how many it shed.
func (q *queue) add(e *entry) (shed int) {
	q.link(e, (*list.List).PushBack)
	q.bytes += e.bytes()
	for _, details := range []*list.List{&q.requestedDetails, &q.details} {
		for q.bytes > q.limit && details.Len() > 0 {
			shed += q.shedDetails(oldest(details))
		}
	}
	for _, records := range []*list.List{&q.successes, &q.failures} {
		for q.bytes > q.limit && records.Len() > 0 {
			shed += q.shed(oldest(records))
		}
	}
	return shed
}

func (q *queue) shedDetails(e *entry) (spans int) {
	if e.settled > 0 {
		return q.shed(e) // Details are all that is left.
	}
	spans = e.unsettled() - 1
	q.unlinkDetails(e)
	q.bytes -= e.bytes()
	e.record.ShedDetails()
	q.bytes += e.bytes()
	return spans
}

func (q *queue) shed(e *entry) (spans int) {
	spans = e.unsettled()
	q.unlink(e)
	q.release(e)
	return spans
}

// take removes records of up to maxBytes in OTLP, failures first. A larger record is taken alone.
// They count until release or putBack.
func (q *queue) take(maxBytes int) (taken []*entry) {
	for _, records := range []*list.List{&q.failures, &q.successes} {
		for next := records.Front(); next != nil; {
			e := next.Value.(*entry)
			next = next.Next()
			if e.yields {
				e.yields = false
				continue
			}
			maxBytes -= e.record.Size()
			if maxBytes < 0 && len(taken) > 0 {
				return taken
			}
			q.unlink(e)
			taken = append(taken, e)
		}
	}
	return taken
}

func (q *queue) release(e *entry) {
	q.bytes -= e.bytes()
	e.record.Recycle()
}

func (q *queue) putBack(taken []*entry) {
	for _, e := range slices.Backward(taken) {
		q.link(e, (*list.List).PushFront)
	}
}

func (q *queue) link(e *entry, push func(*list.List, any) *list.Element) {
	e.inRecords = push(q.recordsOf(e), e)
	if e.record.Spans() > 1 {
		e.inDetails = push(q.detailsOf(e), e)
	}
}

func (q *queue) unlink(e *entry) {
	q.recordsOf(e).Remove(e.inRecords)
	q.unlinkDetails(e)
}

func (q *queue) unlinkDetails(e *entry) {
	if e.inDetails != nil {
		q.detailsOf(e).Remove(e.inDetails)
		e.inDetails = nil
	}
}
