package recorder

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	sweepEvery = time.Minute
	// requeued is upstream's label for the move that follows a failed attempt.
	requeued = "ScheduleAttemptFailure"
)

// podState is kept for each pod in the scheduler's queue, until it is bound or deleted.
type podState struct {
	identity schema.Pod
	// nextSpan is the ID of the next cycle, so that trials and victims can point at it before it begins.
	nextSpan schema.SpanID
	// open lists the unfinished attempts. The next can begin while a failed binding is still being handled.
	open []*attempt
	left bool

	queue                   hook.Queue // empty during an attempt
	since                   time.Time
	parked, backoff, active time.Duration
	wokenBy                 string
	// hold is the current one. holdFor is its pod, until the hold is exported.
	hold    *schema.Hold
	holdFor *v1.Pod

	history
}

// stateOf needs t.mu.
func (t *Tracer) stateOf(pod *v1.Pod) *podState {
	state := t.pods[pod.UID]
	if state == nil {
		state = &podState{identity: identify(pod), nextSpan: schema.NewSpanID()}
		t.pods[pod.UID] = state
	}
	return state
}

// release needs t.mu.
func (t *Tracer) release(state *podState) {
	if state.left && len(state.open) == 0 && t.pods[types.UID(state.identity.UID)] == state {
		t.flushDeferred(state)
		delete(t.pods, types.UID(state.identity.UID))
	}
}

func (s *podState) moveTo(queue hook.Queue, now time.Time) {
	switch waited := max(0, now.Sub(s.since)); s.queue {
	case hook.Parked:
		s.parked += waited
	case hook.Backoff:
		s.backoff += waited
	case hook.Active:
		s.active += waited
	}
	s.queue = queue
	s.since = now
}

// waited returns the wait that ends now, and starts afresh.
func (s *podState) waited(now time.Time) schema.Queue {
	s.moveTo("", now)
	queue := schema.Queue{
		Wait: schema.MillisOf(s.parked + s.backoff + s.active), WokenBy: s.wokenBy,
		Parked: schema.MillisOf(s.parked), Backoff: schema.MillisOf(s.backoff), Active: schema.MillisOf(s.active),
	}
	s.parked = 0
	s.backoff = 0
	s.active = 0
	s.wokenBy = ""
	return queue
}

// Moved implements hook.Tracer.
func (t *Tracer) Moved(pod *v1.Pod, to hook.Queue, event string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.stateOf(pod)
	if to != hook.Parked {
		state.hold = nil
		state.holdFor = nil
		if state.queue == hook.Parked || state.queue == "" && (event != requeued || state.wokenBy == "") {
			state.wokenBy = event
		}
	}
	state.left = false
	state.moveTo(to, time.Now())
}

// Woken implements hook.Tracer.
func (t *Tracer) Woken(pod *v1.Pod, event string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stateOf(pod).wokenBy = event
}

// Left implements hook.Tracer.
func (t *Tracer) Left(pod *v1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.pods[pod.UID]; state != nil {
		state.left = true
		state.hold = nil
		state.holdFor = nil
		t.release(state)
	}
}

// Held implements hook.Tracer. Upstream asks a plugin again at every chance, so only a new answer is recorded.
func (t *Tracer) Held(pod *v1.Pod, plugin string, status *fwk.Status) {
	message, now := scrub(status.Message()), time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.stateOf(pod)
	state.moveTo(hook.Parked, now)
	if last := state.hold; last != nil && last.Plugin == plugin {
		if last.Message == message {
			return
		}
		now = last.Since
	}
	state.hold = &schema.Hold{Plugin: plugin, Message: message, Since: now}
	state.holdFor = pod
	if t.leading {
		t.exportHold(state, time.Now())
	}
}

// exportHold needs t.mu.
func (t *Tracer) exportHold(state *podState, now time.Time) {
	pod := state.holdFor
	if pod == nil {
		return
	}
	state.holdFor = nil
	if t.sampledLevel(state) == schema.Off && t.chooseLevel(pod, state).level == schema.Off {
		return
	}
	// The span is not back-dated to Since, because Tempo's search would miss it.
	hold := *state.hold
	hold.Span = schema.Span{ID: schema.NewSpanID(), Start: now, End: now}
	hold.Owner = ownerOf(pod)
	hold.Profile = pod.Spec.SchedulerName
	cause := digest(0).with(hold.Plugin, hold.Message)
	t.discardDeferred(state)
	t.offer(state, &failure{records: []schema.Record{{Pod: state.identity, Hold: &hold, Failure: true}}, cause: cause, content: cause})
}

func (t *Tracer) allStates() []*podState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.pods))
}

// exportEarlierHolds sends what a standby kept to itself, no faster than the collector takes it.
func (t *Tracer) exportEarlierHolds(ctx context.Context) {
	for _, state := range t.allStates() {
		if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) { return !t.sink.Pressured(), nil }) != nil {
			return
		}
		t.locked(func() { t.exportHold(state, time.Now()) })
	}
}

// sweep frees pods that came back after Left: upstream can requeue a pod just as it is deleted.
func (t *Tracer) sweep(pods corelisters.PodLister) {
	for _, state := range t.allStates() {
		pod, err := pods.Pods(state.identity.Namespace).Get(state.identity.Name)
		gone := err != nil || string(pod.UID) != state.identity.UID
		t.locked(func() {
			// A pod that has a node can still be queued, for a resize.
			state.left = state.left || gone || pod.Spec.NodeName != "" && state.queue == ""
			t.release(state)
		})
	}
	t.locked(t.requests.forgetIdle)
}

func (t *Tracer) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}
