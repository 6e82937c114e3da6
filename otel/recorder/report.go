package recorder

import (
	"time"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// This file decides what is submitted, and when. Its functions need the tracer's lock.

// levelOfFailure is the level of a cycle that found no node.
func (a *attempt) levelOfFailure() (level schema.Level, reduced string) {
	level = a.cycle.Level
	if a.selection == onlyIfItFails {
		level = a.tracer.config.Sampling.Level
	}
	if a.tracer.paces(a.pod) {
		return schema.Top, schema.ReducedByBudget
	}
	return level, a.cycle.LevelReduced
}

func (t *Tracer) paces(pod *podState) bool { return pod.paced() && !t.config.Thorough }

func (a *attempt) reportReservation() {
	a.cycle.Events = a.events
	a.events = nil
	// Only a binding that succeeds may take the room that is kept for it.
	if a.selection == onlyIfItFails || a.tracer.paces(a.pod) {
		a.stage = bindingUnreported
		return
	}
	a.stage = binding
	a.tracer.submit(a.pod, a.cycleRecord(false))
}

func (a *attempt) reportBound() {
	if a.selection == onlyIfItFails {
		return
	}
	bound := a.bindingRecord()
	if a.stage == bindingUnreported {
		a.tracer.discardDeferred(a.pod)
		a.tracer.submit(a.pod, a.cycleRecord(false))
	}
	a.tracer.submit(a.pod, bound)
}

func (a *attempt) reportFailedBinding() {
	a.pod.failed = true
	cause := causeOf(a.inspector.Pod, a.cycle, a.binding.Outcome)
	f := &failure{cause: cause, content: cause.with(a.reserved.Node, "")}
	if a.stage == binding {
		f.records = []schema.Record{a.bindingRecord()}
		a.tracer.submitFailure(a.pod, f)
		return
	}
	a.tracer.discardDeferred(a.pod)
	if a.tracer.paces(a.pod) {
		makeBrief(a.cycle)
	}
	f.records = []schema.Record{a.cycleRecord(true), a.bindingRecord()}
	a.tracer.offer(a.pod, f)
}

// reportFailedCycle takes the digests, since they are too much work to do under the lock.
func (a *attempt) reportFailedCycle(cause, content digest) {
	t, pod, c := a.tracer, a.pod, a.cycle
	pod.failed = true
	c.Events = a.events
	pod.saidNew = content != pod.content
	milestone := pod.countRepeat(cause)
	switch {
	case t.config.Thorough:
	case pod.paced():
		t.discardDeferred(pod)
		makeBrief(c)
	case !milestone && pod.hasEvidenceFor(content, c.Start):
		c.SameAs = pod.evidence
		c.EvidenceAge = schema.MillisOf(c.Start.Sub(pod.evidenceAt))
		dropEvidence(c)
	}
	preempts := c.Preemption != nil && c.Preemption.Outcome == schema.PreemptionNominated
	t.offer(pod, &failure{records: []schema.Record{a.cycleRecord(true)}, cause: cause, content: content, urgent: milestone || preempts})
}

// cycleRecord is the last to change the cycle.
func (a *attempt) cycleRecord(failure bool) schema.Record {
	if a.faulted.Load() {
		a.cycle.LevelReduced = schema.ReducedByFault
	}
	a.cycle.AttemptsSkipped = a.pod.skipped
	record := schema.Record{Pod: a.pod.identity, Cycle: a.cycle, Requested: a.selection == requested, Failure: failure}
	if a.cycle.Ranking != nil {
		record.Table = a.table
	}
	return record
}

func (a *attempt) bindingRecord() schema.Record {
	a.binding.Events = a.events
	return schema.Record{
		Pod: a.pod.identity, Binding: a.binding, Reserved: a.reserved,
		Requested: a.selection == requested, Failure: a.binding.Result != schema.Success,
	}
}

// offer submits a failure, or keeps it until its time has come. A newer one takes its place.
func (t *Tracer) offer(pod *podState, f *failure) {
	if !t.paces(pod) {
		t.submitFailure(pod, f)
		return
	}
	now := time.Now()
	spacing, early := pod.spacing(f, now)
	submit := func() {
		if early {
			pod.early++
		}
		t.submitFailure(pod, f)
	}
	wait := spacing - now.Sub(pod.last)
	switch {
	case wait <= 0:
		submit()
	case spacing == never || f.content == pod.content: // Then the trace is right as it is.
		t.skip(pod, f)
	default:
		pod.deferred = f
		f.timer = time.AfterFunc(wait, func() {
			defer t.RecoverPanic()
			t.locked(func() {
				if pod.deferred == f {
					pod.deferred = nil
					submit()
				}
			})
		})
	}
}

// takeDeferred returns nil if no failure waits.
func (h *history) takeDeferred() *failure {
	f := h.deferred
	if f != nil {
		f.timer.Stop()
		h.deferred = nil
	}
	return f
}

func (t *Tracer) discardDeferred(pod *podState) {
	if f := pod.takeDeferred(); f != nil {
		t.skip(pod, f)
	}
}

// flushDeferred is for a pod of which nothing more will be heard.
func (t *Tracer) flushDeferred(pod *podState) {
	if f := pod.takeDeferred(); f != nil {
		t.submitFailure(pod, f)
	}
}

func (t *Tracer) skip(pod *podState, f *failure) {
	t.counts.skipped.Add(1)
	if f.records[0].Cycle != nil {
		pod.skipped++
	}
}

func (t *Tracer) submitFailure(pod *podState, f *failure) {
	pod.last = time.Now()
	if pod.first.IsZero() {
		pod.first = pod.last
	}
	pod.cause = f.cause
	pod.content = f.content
	if c := f.records[0].Cycle; c != nil && c.SameAs == 0 {
		pod.evidence = c.Attempt
		pod.evidenceAt = c.Start
	}
	for _, record := range f.records {
		t.submit(pod, record)
	}
}

// submit gives a record to the sink for good, and charges it to the pod's budget.
func (t *Tracer) submit(pod *podState, record schema.Record) {
	if c := record.Cycle; c != nil {
		t.counts.cycles.Add(1)
		if c.LevelReduced != "" {
			t.counts.reduced.Add(1)
		}
		pod.skipped = 0
	}
	if record.Binding == nil {
		pod.records++
	}
	pod.bytes += record.Size()
	t.sink.Submit(record)
}
