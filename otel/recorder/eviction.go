package recorder

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// evictions implements hook.EvictionObserver. The tracer's lock guards it.
type evictions struct {
	tracer  *Tracer
	pending map[types.UID]*eviction
}

type eviction struct {
	victim schema.Pod
	record schema.Eviction
}

// Evicting implements hook.Tracer. A victim is traced if it is sampled, or its preemptor is traced.
func (t *Tracer) Evicting(preemptor hook.Preemptor, victims []*v1.Pod) hook.EvictionObserver {
	who := schema.Preemptor{Kind: preemptor.Type(), Name: evidence.Name(preemptor), UID: string(preemptor.UID()), Priority: preemptor.Priority()}
	links, obstacles := t.findPreemptor(preemptor.Pods())
	e := &evictions{tracer: t, pending: map[types.UID]*eviction{}}
	for _, pod := range victims {
		// Upstream does not evict a pod that is terminating already.
		if pod.DeletionTimestamp == nil && t.tracesVictim(pod, links) {
			e.pending[pod.UID] = newEviction(pod, who, links, obstacles)
		}
	}
	if len(e.pending) == 0 {
		return nil
	}
	return e
}

func (t *Tracer) tracesVictim(victim *v1.Pod, toPreemptor []schema.Link) bool {
	return toPreemptor != nil || t.config.Sampling.LevelOf(schema.TraceIDOf(string(victim.UID))) != schema.Off
}

func newEviction(victim *v1.Pod, by schema.Preemptor, links []schema.Link, obstacles []schema.Evidence) *eviction {
	return &eviction{victim: identify(victim), record: schema.Eviction{
		Span: schema.Span{ID: schema.NewSpanID(), Start: time.Now(), Links: links}, Owner: ownerOf(victim),
		Node: victim.Spec.NodeName, Priority: corev1helpers.PodPriority(victim), Preemptor: by, Evidence: obstacles,
	}}
}

// findPreemptor links to the cycle of the pod or, for a PodGroup, at the coming one of a traced member.
func (t *Tracer) findPreemptor(pods map[string]*v1.Pod) (links []schema.Link, obstacles []schema.Evidence) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		state := t.pods[pods[name].UID]
		if state == nil {
			continue
		}
		link := schema.Link{TraceID: schema.TraceIDOf(state.identity.UID), SpanID: state.nextSpan}
		if len(state.open) > 0 {
			current := state.open[len(state.open)-1]
			link.SpanID = current.cycle.ID
			obstacles = current.obstacles
		} else if t.sampledLevel(state) == schema.Off && !t.config.Sampling.KeepsFailures() {
			continue
		}
		return []schema.Link{link}, obstacles
	}
	return nil, nil
}

// with runs change on a victim that is still pending.
func (e *evictions) with(victim *v1.Pod, change func(*eviction)) {
	e.tracer.locked(func() {
		if pending := e.pending[victim.UID]; pending != nil {
			change(pending)
		}
	})
}

// Start implements hook.EvictionObserver.
func (e *evictions) Start(victim *v1.Pod) {
	e.with(victim, func(pending *eviction) { e.tracer.victims[victim.UID] = pending })
}

// Unbound implements hook.EvictionObserver.
func (e *evictions) Unbound(victim *v1.Pod) {
	e.with(victim, func(pending *eviction) { pending.record.Result = schema.EvictionCancelled })
}

// Done implements hook.EvictionObserver.
func (e *evictions) Done(victim *v1.Pod, err error) {
	e.with(victim, func(pending *eviction) {
		switch record := &pending.record; {
		case err != nil:
			record.Result = schema.EvictionFailed
			record.Message = scrub(err.Error())
		case record.Result != "":
		case len(record.Events) == 0: // Upstream succeeds without an Event only when it finds no pod.
			record.Result = schema.EvictionAlreadyGone
		default:
			record.Result = schema.Evicted
		}
		e.submit(victim.UID)
	})
}

// End implements hook.EvictionObserver.
func (e *evictions) End() {
	e.tracer.locked(func() {
		for uid, pending := range e.pending {
			pending.record.Result = schema.EvictionNotAttempted
			e.submit(uid)
		}
	})
}

func (e *evictions) submit(uid types.UID) {
	done := e.pending[uid]
	delete(e.pending, uid)
	if e.tracer.victims[uid] == done {
		delete(e.tracer.victims, uid)
	}
	done.record.End = time.Now()
	e.tracer.sink.Submit(schema.Record{Pod: done.victim, Eviction: &done.record, Failure: true})
}
