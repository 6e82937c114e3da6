package schema

import "time"

// Record is one finished piece of a pod's trace, as the recorder hands it over. It points at nothing of the
// scheduler's. Exactly one of Cycle, Binding, Hold and Eviction is set.
type Record struct {
	Pod Pod
	// Cycle comes without its binding, which ends later.
	Cycle    *Cycle
	Binding  *Binding
	Hold     *Hold
	Eviction *Eviction

	// Reserved is what a Binding follows.
	Reserved Reservation
	// Table, if set, backs the Ranking of the Cycle.
	Table *TableMemory
	// Failure says that the pod did not get, or did not keep, a node. Such records are dropped last.
	Failure bool
	// Requested says that the pod's annotation raised the level.
	Requested bool
	// DetailsShed counts the child spans that ShedDetails took away.
	DetailsShed int

	backdatedShed bool
	measure       Measure
}

// Reservation is the cycle that chose a node.
type Reservation struct {
	Cycle SpanID
	Node  string
	// TitleFrom, if set, starts a root span that tells how the binding ended. Jaeger titles a trace by its
	// earliest root, so this time is before those of the attempts whose outcome no longer holds.
	TitleFrom time.Time
}

// Spans is how many spans encode the record.
func (r Record) Spans() int {
	if r.hasBackdated() {
		return 2 + r.children()
	}
	return 1 + r.children()
}

func (r *Record) children() int {
	switch {
	case r.Cycle != nil:
		return r.Cycle.Spans() - 1
	case r.Binding != nil:
		return len(r.Binding.Phases)
	}
	return 0
}

// ShedDetails frees all but the record's own span, which still says how many children were made.
func (r *Record) ShedDetails() {
	r.DetailsShed += r.children()
	r.backdatedShed = true
	r.measure.Details = Footprint{}
	r.Recycle()
	switch {
	case r.Cycle != nil:
		r.Cycle.Phases = nil
		r.Cycle.Ranking = nil
		r.Cycle.AllRejected = nil
	case r.Binding != nil:
		r.Binding.Phases = nil
	}
}
