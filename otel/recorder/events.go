package recorder

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	scheduled        = "Scheduled"
	failedScheduling = "FailedScheduling"
	preempted        = "Preempted"
	// maxEvents bounds what a span keeps of a plugin that emits many.
	maxEvents = 8
	// maxEventText is what the API server accepts. As the limit of any message, it leaves a summary room for one.
	maxEventText = 1024
	ellipsis     = " ..."
)

// Event implements hook.Tracer.
func (t *Tracer) Event(pod *v1.Pod, reason, note string, args []any) (string, map[string]string) {
	// This is upstream's own formatting, so the text is the same even where a note holds a stray %.
	text := fmt.Sprintf(note, args...)
	answer, traced := t.recordEvent(pod, schema.Event{Reason: reason, Text: scrub(text)})
	if !traced {
		return "", nil
	}
	id := schema.TraceIDOf(string(pod.UID))
	if t.config.EventLink != "" {
		link := schema.EventLinkPrefix + t.config.EventLink.To(id, answer)
		if room := maxEventText - len(link); len(text) > room {
			text = strings.ToValidUTF8(text[:room-len(ellipsis)], "") + ellipsis
		}
		text += link
	}
	return text, map[string]string{schema.TraceIDAnnotation: id.String()}
}

// recordEvent gives the Event to the span that emitted it, and reports whether the pod has a trace.
// The answer is the span that explains the Event, or zero.
func (t *Tracer) recordEvent(pod *v1.Pod, event schema.Event) (answer schema.SpanID, traced bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if victim := t.victims[pod.UID]; victim != nil && event.Reason == preempted {
		victim.record.Events = append(victim.record.Events, event)
		return victim.record.ID, true
	}
	state := t.pods[pod.UID]
	if state == nil {
		return schema.SpanID{}, false
	}
	// An attempt has nothing more to say after its failure, so later Events are those of the next.
	for _, a := range state.open {
		if slices.ContainsFunc(a.events, func(e schema.Event) bool { return e.Reason == failedScheduling }) {
			continue
		}
		if len(a.events) < maxEvents {
			a.events = append(a.events, event)
		} else {
			// The last is the outcome's. It takes the place of the one before, and counts those.
			event.Replaces = a.events[maxEvents-1].Replaces + 1
			a.events[maxEvents-1] = event
		}
		if a.stage != scheduling {
			a.retitle(pod, event.Reason)
		}
		return a.answerTo(event.Reason), a.selection != onlyIfItFails || event.Reason == failedScheduling
	}
	return schema.SpanID{}, state.records > 0
}

// answerTo needs the tracer's lock.
func (a *attempt) answerTo(reason string) schema.SpanID {
	if reason != failedScheduling {
		return a.cycle.ID
	}
	if a.stage != scheduling {
		return a.binding.ID
	}
	// A new message changes the pod's condition. That makes the next Event the first of a series, whose link
	// all the later ones keep. So the first repeat must have evidence of its own.
	if a.tracer.config.EventLink.OpensOnSpan() && a.pod.saidNew {
		a.pod.evidence = 0
	}
	return a.cycle.ID
}

// retitle asks for a title span if the Event that ends a binding makes the trace's first span misleading.
// It needs the tracer's lock.
func (a *attempt) retitle(pod *v1.Pod, reason string) {
	// Jaeger keeps microseconds.
	beforeCycle := a.cycle.Start.Add(-time.Microsecond)
	switch waited := a.podWaited(pod); {
	case reason == failedScheduling && !waited:
		a.reserved.TitleFrom = beforeCycle
	case reason == scheduled && waited:
		// The pod's creation precedes the spans of every replica.
		a.reserved.TitleFrom = pod.CreationTimestamp.Time
		if beforeCycle.Before(a.reserved.TitleFrom) {
			a.reserved.TitleFrom = beforeCycle
		}
	}
}

// podWaited says that the pod was held or has failed before. Its condition tells of other replicas' attempts.
func (a *attempt) podWaited(pod *v1.Pod) bool {
	return a.cycle.Attempt > 1 || !a.pod.first.IsZero() || slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodScheduled && c.Status == v1.ConditionFalse
	})
}
