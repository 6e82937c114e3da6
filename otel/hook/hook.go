// Package hook is the seam between patched Kubernetes and tracing, and the only package of tracing
// that the patches import.
//
// Hooks observe. None returns anything that a decision depends on, blocks, or lets a panic through.
// With no Tracer they allocate nothing. Arguments stay the caller's: a Tracer must not change
// them, and must copy what it keeps past the end of the scheduling cycle.
//
// Each scheduler has its own Hooks, which it finds in the context that it is created and run with.
package hook

import (
	"context"
	"net/http"
	"runtime/debug"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	fwk "k8s.io/kube-scheduler/framework"
)

// Patched is set by the patches, during package initialization.
var Patched bool

// PodGroupOf is set by the patches, because the pod's field differs between minors.
var PodGroupOf = func(*v1.Pod) string { return "" }

// CommandHooks are those of the scheduler that upstream's command runs. Nil means that tracing is off.
var CommandHooks *Hooks

// OnStart, if set, runs once logging is configured, on leaders and standbys, with tracing on or off.
var OnStart func(ctx context.Context, serverVersion func() (*version.Info, error))

// WrapTransport, if set, wraps the transport of each of the scheduler's API clients.
var WrapTransport func(http.RoundTripper) http.RoundTripper

// OnExit, if set, runs before Tracer.Exiting, which holds up the exit.
var OnExit func()

// Tracer receives the hooks that belong to no attempt. All may run on any goroutine.
type Tracer interface {
	// Leading fires when this replica starts to schedule.
	Leading(ctx context.Context, cluster Cluster)
	// Exiting fires after the lease is given up, just before the process ends. It alone may wait, briefly.
	Exiting()

	// Moved, Woken and Held fire under the queue's locks.
	Moved(pod *v1.Pod, to Queue, event string)
	// Woken names an event that arrived during the attempt and spares the pod from being parked.
	Woken(pod *v1.Pod, event string)
	Held(pod *v1.Pod, plugin string, status *fwk.Status)
	// Left fires when a pod that was waiting is bound or deleted.
	Left(pod *v1.Pod)

	// NodeChanged fires on the scheduling goroutine, before a cycle, when a NodeInfo of the snapshot is overwritten.
	NodeChanged(node fwk.NodeInfo)

	// Begin returns nil for an attempt that is not traced. Group is the surrounding PodGroup cycle, or nil.
	Begin(attempt Attempt, group Observer) Observer
	// Current returns the pod's newest unfinished attempt, or nil.
	Current(pod *v1.Pod) Observer
	// Evicting fires before any victim is evicted. It returns nil if none is traced.
	Evicting(preemptor Preemptor, victims []*v1.Pod) EvictionObserver
	// Event returns the text and the annotations to send. With no annotations the Event goes out as it is.
	Event(pod *v1.Pod, reason, note string, args []any) (text string, annotations map[string]string)

	// Panicked reports a panic of any other method, or of an observer's. The observer may be nil.
	Panicked(in Observer, value any, stack []byte)
}

// Cluster is the scheduler's view of pods.
type Cluster struct {
	IsAssumed func(*v1.Pod) (bool, error)
	// Profile is any profile. All share one set of informers.
	Profile fwk.Handle
}

// Queue is a part of the scheduling queue, under upstream's metric label.
type Queue string

// The queues.
const (
	Active  Queue = "active"
	Backoff Queue = "backoff"
	Parked  Queue = "unschedulable"
)

// Hooks connects one scheduler to its Tracer. Its methods do nothing on a nil receiver.
type Hooks struct {
	tracer Tracer
	// samplesLeft lets all but the first few nodes of a phase pass SampleNode with one read of shared memory.
	// One counter suffices, because a scheduler's scheduling cycles do not overlap.
	samplesLeft atomic.Int32
}

// New returns the hooks that call tracer.
func New(tracer Tracer) *Hooks { return &Hooks{tracer: tracer} }

// SetTracer replaces the Tracer. The scheduler must be idle.
func (h *Hooks) SetTracer(tracer Tracer) { h.tracer = tracer }

// NewContext returns the context with which a scheduler must be created and run to call h.
func (h *Hooks) NewContext(ctx context.Context) context.Context {
	if h == nil {
		return ctx
	}
	return withCycle(ctx, Cycle{hooks: h})
}

// FromContext returns the hooks that NewContext put in ctx, or nil.
func FromContext(ctx context.Context) *Hooks { return From(ctx).hooks }

// FromHandle returns the hooks of the scheduler that handle belongs to, or nil.
func FromHandle(handle fwk.Handle) *Hooks {
	if profile, ok := handle.(interface{ TraceHooks() *Hooks }); ok {
		return profile.TraceHooks()
	}
	return nil
}

// recoverPanic, when deferred, reports a panic to the Tracer and ends it. The observer may be nil.
func (h *Hooks) recoverPanic(in Observer) {
	if value := recover(); value != nil {
		h.tracer.Panicked(in, value, debug.Stack())
	}
}

func (h *Hooks) call(hook func(Tracer)) {
	if h != nil {
		defer h.recoverPanic(nil)
		hook(h.tracer)
	}
}

// Starting runs OnStart.
func Starting(ctx context.Context, serverVersion func() (*version.Info, error)) {
	if OnStart != nil {
		OnStart(ctx, serverVersion)
	}
}

// Exiting runs OnExit, and calls Exiting on the Tracer of CommandHooks.
func Exiting() {
	if OnExit != nil {
		OnExit()
	}
	CommandHooks.call(Tracer.Exiting)
}

// Leading calls Tracer.Leading.
func (h *Hooks) Leading(ctx context.Context, cluster Cluster) {
	h.call(func(t Tracer) { t.Leading(ctx, cluster) })
}

// Moved calls Tracer.Moved.
func (h *Hooks) Moved(pod *v1.Pod, to Queue, event string) {
	h.call(func(t Tracer) { t.Moved(pod, to, event) })
}

// Woken calls Tracer.Woken.
func (h *Hooks) Woken(pod *v1.Pod, event fwk.ClusterEvent) {
	h.call(func(t Tracer) { t.Woken(pod, event.Label()) })
}

// Held calls Tracer.Held.
func (h *Hooks) Held(pod *v1.Pod, plugin string, status *fwk.Status) {
	h.call(func(t Tracer) { t.Held(pod, plugin, status) })
}

// HeldWithGroup reports a pod that waits only because a plugin holds another member of its PodGroup.
func (h *Hooks) HeldWithGroup(pod, member *v1.Pod, plugin string) {
	h.call(func(t Tracer) {
		t.Held(pod, plugin, fwk.NewStatus(fwk.Unschedulable, "waiting for "+member.Name+" of the same pod group"))
	})
}

// HeldForGroup reports a pod that the queue sets aside because its PodGroup does not exist.
func (h *Hooks) HeldForGroup(pod *v1.Pod) {
	h.call(func(t Tracer) {
		t.Held(pod, "SchedulingQueue", fwk.NewStatus(fwk.Unschedulable, "waiting for its pod group to be created"))
	})
}

// Left calls Tracer.Left.
func (h *Hooks) Left(pod *v1.Pod) { h.call(func(t Tracer) { t.Left(pod) }) }

// NodeChanged calls Tracer.NodeChanged.
func (h *Hooks) NodeChanged(node fwk.NodeInfo) { h.call(func(t Tracer) { t.NodeChanged(node) }) }

// Event calls Tracer.Event for an Event about a pod.
func (h *Hooks) Event(regarding runtime.Object, reason, note string, args []any) (text string, annotations map[string]string) {
	if pod, ok := regarding.(*v1.Pod); ok {
		h.call(func(t Tracer) { text, annotations = t.Event(pod, reason, note, args) })
	}
	return text, annotations
}
