package recorder

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// Sighting is an outcome of another scheduler, as the API shows it.
type Sighting struct {
	At time.Time
	// Node is empty for a pod that got none. Such a pod may be Nominated for one.
	Node, Nominated string
	Caveats         []string
}

// Observation is an attempt that is run again to explain a Sighting. It takes the hooks up to Decided, and ends with
// one of Placed, Unplaced and Abandon. Its record has no number, no times but the sighting's, and no Events.
type Observation struct {
	*attempt
	nominated string
}

// Observe returns nil for an outcome that is not traced.
func (t *Tracer) Observe(info hook.Attempt, seen Sighting) *Observation {
	t.mu.Lock()
	defer t.mu.Unlock()
	pod := t.stateOf(info.Pod)
	a := t.newAttempt(info, pod, seen.At)
	if a == nil || a.selection == onlyIfItFails && seen.Node != "" {
		return nil
	}
	pod.nextSpan = schema.NewSpanID()
	pod.open = append(pod.open, a)
	a.cycle.End = seen.At
	a.cycle.Source = schema.Observed
	a.cycle.Observed = &schema.Observation{Agreement: schema.NotCompared, Caveats: slices.Clip(seen.Caveats)}
	return &Observation{attempt: a, nominated: seen.Nominated}
}

// SampleSize implements hook.Observer. Times are not recorded.
func (*Observation) SampleSize() int { return 0 }

// Decided implements hook.Observer. It takes the real scheduler's node.
func (o *Observation) Decided(node string, scoring bool) {
	o.attempt.Decided(node, scoring)
	if nominated := o.inspector.Snapshot(o.nominated); nominated != nil {
		o.inspector.Allow(baseWork)
		o.obstacles = o.inspector.Obstacles(nominated)
	}
	o.inspector.Nodes = nil // The binding may show minutes later.
}

// Placed submits the record of a pod whose binding showed at that time.
func (o *Observation) Placed(at time.Time) schema.Agreement {
	defer o.end()
	c := o.cycle
	agreement := c.Observed.Agreement
	if failure := o.failure(); failure.FailedPhase != "" {
		c.Observed.Caveats = append(c.Observed.Caveats, "The observer's run was stopped at "+string(failure.FailedPhase)+": "+failure.Message)
	}
	c.Result = schema.Success
	o.binding = &schema.Binding{
		Span:    schema.Span{ID: schema.NewSpanID(), Start: at, End: at},
		Outcome: schema.Outcome{Result: schema.Success},
		Source:  schema.Observed,
	}
	o.reserved = schema.Reservation{Cycle: c.ID, Node: c.SelectedNode}
	o.tracer.locked(func() {
		o.retitle(o.inspector.Pod, scheduled)
		o.reportReservation()
		o.reportBound()
	})
	return agreement
}

// Nomination is what the victims of a preemptor say of it.
type Nomination struct {
	Preemptor *v1.Pod
	// These are empty if the preemptor's failure has no record.
	links     []schema.Link
	obstacles []schema.Evidence
}

// Unplaced submits the record of a pod that got the condition. The victims are those on its nominated node.
func (o *Observation) Unplaced(condition v1.PodCondition, agreement schema.Agreement, victims []*v1.Pod) Nomination {
	defer o.end()
	c, pod := o.cycle, o.inspector.Pod
	c.Observed.Agreement = agreement
	c.Observed.Reported = scrub(condition.Message)
	switch {
	case condition.Reason == v1.PodReasonSchedulerError:
		c.Outcome = schema.Outcome{Result: schema.Error, Message: c.Observed.Reported}
	case c.Nodes.Feasible > 0:
		c.Outcome = schema.Outcome{Result: schema.Unschedulable, Message: c.Observed.Reported}
	default:
		c.Outcome = o.failure()
		c.Result = schema.Unschedulable
		c.MainPlugin = mainPlugin(c)
	}
	if o.nominated != "" {
		c.Preemption = &schema.Preemption{Outcome: schema.PreemptionNominated, Node: o.nominated}
		if len(victims) > 0 {
			c.Preemption.Candidates = []schema.Candidate{{Node: o.nominated, VictimCount: len(victims), Victims: describeVictims(victims, chosenVictims)}}
		}
	}
	link := schema.Link{TraceID: schema.TraceIDOf(string(pod.UID)), SpanID: c.ID}
	cause := causeOf(pod, c, c.Outcome)
	content := contentOf(cause, c)
	o.tracer.locked(func() { o.reportFailedCycle(cause, content) })
	return Nomination{Preemptor: pod, links: []schema.Link{link}, obstacles: o.obstacles}
}

// Abandon submits nothing.
func (o *Observation) Abandon() { o.end() }

// ObserveHold records that a plugin has held a pod since its creation.
func (t *Tracer) ObserveHold(pod *v1.Pod, plugin string, status *fwk.Status, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.stateOf(pod)
	state.hold = &schema.Hold{Source: schema.Observed, Plugin: plugin, Message: scrub(status.Message()), Since: pod.CreationTimestamp.Time}
	state.holdFor = pod
	t.exportHold(state, at)
}

// ObserveEviction reports whether the victim is traced. The Nomination is zero if the preemptor is not known.
func (t *Tracer) ObserveEviction(victim *v1.Pod, by Nomination, caveat string, at time.Time) (traced bool) {
	if !t.tracesVictim(victim, by.links) {
		return false
	}
	var who schema.Preemptor
	if pod := by.Preemptor; pod != nil {
		who = schema.Preemptor{Kind: "pod", Name: evidence.Name(pod), UID: string(pod.UID), Priority: corev1helpers.PodPriority(pod)}
	}
	e := newEviction(victim, who, by.links, by.obstacles)
	e.record.Start = at
	e.record.End = at
	e.record.Source = schema.Observed
	e.record.Result = schema.Evicted
	e.record.Message = caveat
	t.sink.Submit(schema.Record{Pod: e.victim, Eviction: &e.record, Failure: true})
	return true
}
