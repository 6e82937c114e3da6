package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/sampling"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// tracer is the recorder, for pods that leave the queue between their attempts. It is its own sink.
type tracer struct {
	*recorder.Tracer
	source schema.Provenance
	// numbers has each pod's count of attempts.
	numbers map[types.UID]int
	// holds keeps each pod's last, since the recorder reports only a new one.
	holds   map[types.UID]*schema.Hold
	limiter searchLimiter
	// changedNodes are those that the running update of the snapshot has overwritten.
	changedNodes []fwk.NodeInfo

	// These are about the running call.
	recording bool
	focus     string
	victims   []*v1.Pod

	// mu guards what binding cycles reach.
	mu       sync.Mutex
	attempts map[types.UID]*attempt
	records  []schema.Record
	panics   []error
}

func newTracer(options Options) *tracer {
	t := &tracer{source: options.Source, numbers: map[types.UID]int{}, holds: map[types.UID]*schema.Hold{}}
	t.limiter.timedOutPods = sets.New[string]()
	t.Tracer = recorder.New(recorder.Config{
		Sampling:   sampling.All(options.Level),
		TopNodes:   recorder.DefaultTop,
		TopPlugins: recorder.DefaultTop,
		Grades:     headroom.DefaultGrades(),
		Thorough:   options.Thorough,
		Focus:      func() string { return t.focus },
	}, t)
	return t
}

// begin starts a call that tries these pods.
func (t *tracer) begin(pods []*v1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.victims = nil
	t.limiter.timedOutInCall = false
	t.attempts = map[types.UID]*attempt{}
	for _, pod := range pods {
		t.attempts[pod.UID] = &attempt{earlier: t.numbers[pod.UID]}
	}
}

func (t *tracer) attemptOf(pod *v1.Pod) *attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.attempts[pod.UID]
}

func (t *tracer) isUntried(pod *v1.Pod) bool { return t.attemptOf(pod).Observer == nil }

// Begin implements hook.Tracer.
func (t *tracer) Begin(info hook.Attempt, group hook.Observer) hook.Observer {
	if steered, ok := info.Profile.(*steeredProfile); ok {
		info.Profile = steered.Framework
	}
	if info.Role != hook.Group {
		info.Number = t.attemptOf(info.Pod).earlier + 1
	}
	var observer hook.Observer
	if t.recording {
		observer = t.Tracer.Begin(info, group)
	}
	if info.Role == hook.Group || info.Role == hook.Trial {
		return observer // The recorder gets these back, and must know them.
	}
	if observer == nil {
		observer = unrecorded{}
	}
	t.numbers[info.Pod.UID] = info.Number
	a := t.attemptOf(info.Pod)
	a.Observer = observer
	a.state = info.State
	a.outcome = Outcome{}
	return a
}

// Held implements hook.Tracer.
func (t *tracer) Held(pod *v1.Pod, plugin string, status *fwk.Status) {
	if a := t.attemptOf(pod); a != nil && a.Observer == nil {
		a.outcome = Outcome{HeldBy: plugin, Message: status.Message()}
	}
	t.Tracer.Held(pod, plugin, status)
}

// Evicting implements hook.Tracer.
func (t *tracer) Evicting(preemptor hook.Preemptor, victims []*v1.Pod) hook.EvictionObserver {
	t.victims = append(t.victims, victims...)
	if !t.recording {
		return nil
	}
	return t.Tracer.Evicting(preemptor, victims)
}

// NodeChanged implements hook.Tracer.
func (t *tracer) NodeChanged(node fwk.NodeInfo) {
	t.changedNodes = append(t.changedNodes, node)
	t.Tracer.NodeChanged(node)
}

// Left implements hook.Tracer.
func (t *tracer) Left(*v1.Pod) {}

// forget ends a pod's history.
func (t *tracer) forget(pod *v1.Pod) {
	delete(t.numbers, pod.UID)
	delete(t.holds, pod.UID)
	t.Tracer.Left(pod)
}

// Panicked implements hook.Tracer.
func (t *tracer) Panicked(_ hook.Observer, value any, stack []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.panics = append(t.panics, fmt.Errorf("tracing panicked: %v\n%s", value, stack))
}

// Submit implements recorder.Sink.
func (t *tracer) Submit(record schema.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.records = append(t.records, record)
}

// Pressured implements recorder.Sink.
func (*tracer) Pressured() bool { return false }

// Close implements recorder.Sink.
func (*tracer) Close(context.Context) {}

// resultOf ends a call.
func (t *tracer) resultOf(pod *v1.Pod) (Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	attempt := t.attempts[pod.UID]
	result := Result{Outcome: attempt.outcome}
	result.Victims = t.victims
	result.TimedOut = t.limiter.timedOutInCall
	for _, record := range t.records {
		uid := types.UID(record.Pod.UID)
		switch {
		case record.Hold != nil:
			record.Hold.Source = t.source
			narrate.Finish(record)
			t.holds[uid] = record.Hold
		case record.Cycle != nil && uid == pod.UID:
			record.Cycle.Source = t.source
			if result.TimedOut {
				record.Cycle.TimedOutPlugin = names.DynamicResources
			}
			narrate.Finish(record)
			result.Cycle = record.Cycle
		case record.Eviction != nil:
			record.Eviction.Source = t.source
			narrate.Finish(record)
			result.Evictions = append(result.Evictions, *record.Eviction)
		}
	}
	if attempt.Observer == nil {
		result.Hold = t.holds[pod.UID]
	}
	err := errors.Join(t.panics...)
	t.records = nil
	t.panics = nil
	return result, err
}
