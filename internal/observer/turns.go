package observer

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// The scheduler decides one pod at a time, but binds them in parallel, so outcomes overtake each other. Among first
// attempts its order is known: a pod that entered the queue earlier, at no lower priority, was tried earlier.

// maxOvertake is how long an outcome waits for those that it overtook.
const maxOvertake = 10 * time.Second

// enqueue notes that a pod has just entered the scheduler's queue. One that may first be held, for its devices or
// its group, gets no turn.
func (o *observer) enqueue(w *waitingPod, pod *v1.Pod) {
	if len(pod.Spec.ResourceClaims) == 0 && hook.PodGroupOf(pod) == "" {
		w.hasTurn = true
		o.turns = append(o.turns, w)
	}
}

// handleEarlierTurns takes the change that shows a pod's first outcome, and handles those that it overtook.
func (o *observer) handleEarlierTurns(c *change, w *waitingPod) {
	w.hasTurn = false
	at := slices.Index(o.turns, w)
	priority := corev1helpers.PodPriority(w.pod)
	for _, earlier := range o.turns[:at] {
		if earlier.hasTurn && corev1helpers.PodPriority(earlier.pod) >= priority {
			o.handleTurn(earlier, c)
		}
	}
	for len(o.turns) > 0 && !o.turns[0].hasTurn {
		o.turns[0] = nil
		o.turns = o.turns[1:]
	}
}

// handleTurn takes a pod's changes ahead of their time, up to its first outcome.
func (o *observer) handleTurn(w *waitingPod, overtaker *change) {
	w.hasTurn = false
	for o.backlog.reasonToSkip(overtaker) == "" {
		next := o.backlog.await(overtaker.feed, w.pod.UID, overtaker.seen.Add(o.patience))
		if next == nil || !o.backlog.wholeAt(overtaker.seen) {
			return // After a gap, a list comes first.
		}
		o.backlog.remove(next)
		o.handle(next)
		if next.isGone() || next.object.GetDeletionTimestamp() != nil || showsOutcome(next.object.(*v1.Pod)) {
			return
		}
	}
}

// forgetTurns frees the pods that have had theirs.
func (o *observer) forgetTurns() {
	o.turns = slices.DeleteFunc(o.turns, func(w *waitingPod) bool { return !w.hasTurn })
}
