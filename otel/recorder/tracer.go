// Package recorder turns hooks into records. On the scheduler's goroutines it only copies, within bounds;
// sorting, wording and encoding happen when the sink gets to a record.
//
// An attempt captures the hooks (search.go, timings.go, preemption.go), has a builder make its record (builder.go),
// and submits what the pod's history allows (report.go, history.go).
package recorder

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/sampling"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/otel/tracelink"
)

// flushTimeout is how long an exit may wait for the collector.
const flushTimeout = 2 * time.Second

// Sink takes finished records. Its methods never wait, and may be called under the scheduler's locks.
type Sink interface {
	// Submit hands a record over for good. Whoever uses it calls narrate.Finish first.
	Submit(schema.Record)
	// Pressured asks for small records.
	Pressured() bool
	// Close alone may wait, until ctx ends.
	Close(context.Context)
}

// DefaultTop is the usual value of Config.TopNodes and Config.TopPlugins.
const DefaultTop = 3

// Config is what is recorded.
type Config struct {
	Sampling sampling.Policy
	// TopNodes and TopPlugins are the size of the ranking at level top.
	TopNodes, TopPlugins int
	EventLink            tracelink.Template
	Grades               headroom.Grades

	// Thorough is for one who waits for each record: every one is whole, and evidence may take its time.
	Thorough bool
	// Focus, if set, names a node that the next record describes wherever it stands.
	Focus func() string
}

// Tracer implements hook.Tracer.
type Tracer struct {
	config   Config
	sink     Sink
	counts   counts
	panicLog rate.Sometimes

	// mu guards these and the podStates. It is taken under the queue's locks, so its holder calls nothing upstream.
	mu       sync.Mutex
	leading  bool
	profiles map[fwk.Handle]*evidence.Profile
	pods     map[types.UID]*podState
	victims  map[types.UID]*eviction
	requests requestLimiter

	// These belong to the scheduling goroutine.
	isAssumed  func(*v1.Pod) (bool, error)
	rooms      headroom.Rooms
	surveys    *evidence.Surveys
	rejections []rejection
}

var _ hook.Tracer = (*Tracer)(nil)

type counts struct {
	cycles, skipped, reduced, panics atomic.Int64
}

// Stats are the tracer's counters.
type Stats struct {
	// Cycles were recorded. Skipped were over their pod's budget, and Reduced got a lower level than asked for.
	Cycles, Skipped, Reduced, Panics int64
	Pods                             int
}

// New returns a tracer that exports nothing until it leads.
func New(config Config, sink Sink) *Tracer {
	return &Tracer{
		config: config, sink: sink,
		panicLog: rate.Sometimes{Interval: time.Minute},
		profiles: map[fwk.Handle]*evidence.Profile{},
		pods:     map[types.UID]*podState{},
		victims:  map[types.UID]*eviction{},
		requests: newRequestLimiter(),
		rooms:    headroom.Rooms{Grades: config.Grades},
		surveys:  evidence.NewSurveys(),
	}
}

// Stats returns the counters.
func (t *Tracer) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Stats{
		Cycles: t.counts.cycles.Load(), Skipped: t.counts.skipped.Load(), Reduced: t.counts.reduced.Load(),
		Panics: t.counts.panics.Load(), Pods: len(t.pods),
	}
}

// Leading implements hook.Tracer.
func (t *Tracer) Leading(ctx context.Context, cluster hook.Cluster) {
	t.isAssumed = cluster.IsAssumed
	lister := cluster.Profile.SharedInformerFactory().Core().V1().Pods().Lister()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leading = true
	go func() {
		defer t.RecoverPanic()
		t.exportEarlierHolds(ctx)
		wait.UntilWithContext(ctx, func(context.Context) { t.sweep(lister) }, sweepEvery)
	}()
}

// profileOf needs t.mu.
func (t *Tracer) profileOf(handle fwk.Handle) *evidence.Profile {
	if t.profiles[handle] == nil {
		t.profiles[handle] = evidence.NewProfile(handle.(hook.Profile))
	}
	return t.profiles[handle]
}

// NodeChanged implements hook.Tracer.
func (t *Tracer) NodeChanged(node fwk.NodeInfo) {
	t.rooms.Changed(node)
	t.surveys.Changed(node)
}

// Exiting implements hook.Tracer.
func (t *Tracer) Exiting() {
	t.locked(func() {
		for _, pod := range t.pods {
			t.flushDeferred(pod)
		}
	})
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	t.sink.Close(ctx)
}

// RecoverPanic, when deferred, reports a panic outside a hook and ends it.
func (t *Tracer) RecoverPanic() {
	if value := recover(); value != nil {
		t.Panicked(nil, value, debug.Stack())
	}
}

// Panicked implements hook.Tracer.
func (t *Tracer) Panicked(in hook.Observer, value any, stack []byte) {
	t.counts.panics.Add(1)
	if a, ok := in.(*attempt); ok {
		a.faulted.Store(true)
	}
	t.panicLog.Do(func() {
		klog.ErrorS(nil, "Tracing panicked; scheduling goes on", "panic", fmt.Sprint(value), "stack", string(stack))
	})
}
