package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// The DRA allocator backtracks, so an unsatisfiable claim can take exponential time. Upstream allows 10 s for each
// node in each cycle. A Thorough sandbox has these limits instead.
const (
	// DeviceSearchTimeout limits the search for one pod's devices on one node.
	DeviceSearchTimeout = 500 * time.Millisecond
	// DeviceSearchBudget limits the sum of all searches in one sandbox. Try does not restore it.
	DeviceSearchBudget = 2 * time.Second
	// untimedSteps of each search count towards neither limit. They suffice for a search that does not backtrack,
	// so its result depends neither on the machine's load nor on earlier searches.
	untimedSteps = 128
)

// errSearchTimeout makes upstream reject only this node, with the error's text as the reason.
var errSearchTimeout = fmt.Errorf("%wthe device search reached its time limit, so the result is unknown", structured.ErrFailedAllocationOnNode)

// TimedOut returns the sorted namespace/name of each pod for which DynamicResources has reached DeviceSearchTimeout
// or DeviceSearchBudget on some node, in any call so far. Such a node counted as rejected, though the pod may fit it.
func (s *Sandbox) TimedOut() []string { return sets.List(s.tracer.limiter.timedOutPods) }

// searchLimiter has the state of one sandbox's limits.
type searchLimiter struct {
	// mu is held throughout the timed part of a search, so that parallel searches do not use up each other's time.
	mu           sync.Mutex
	elapsed      time.Duration
	timedOutPods sets.Set[string]
	// timedOutInCall is reset at the start of each call of Schedule or Place.
	timedOutInCall bool
}

// allocatorWrapper is the patched DynamicResources.
type allocatorWrapper interface {
	// WrapAllocator replaces the allocator that PreFilter has put in state, if there is one.
	WrapAllocator(state fwk.CycleState, wrap func(structured.Allocator) structured.Allocator)
}

// limitDeviceSearch must follow PreFilter. It also covers preemption, whose clones of state share the allocator.
func (p *steeredProfile) limitDeviceSearch(state fwk.CycleState, pod *v1.Pod) {
	if !p.sandbox.options.Thorough {
		return
	}
	for _, plugin := range p.Framework.(hook.Profile).TraceFilters() {
		if wrapper, ok := plugin.(allocatorWrapper); ok {
			wrapper.WrapAllocator(state, func(allocator structured.Allocator) structured.Allocator {
				return limitedAllocator{allocator, &p.sandbox.tracer.limiter, pod}
			})
		}
	}
}

type limitedAllocator struct {
	structured.Allocator
	limiter *searchLimiter
	pod     *v1.Pod
}

// Allocate implements structured.Allocator.
func (a limitedAllocator) Allocate(ctx context.Context, node *v1.Node, claims []*resourcev1.ResourceClaim) ([]resourcev1.AllocationResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	search := &searchContext{Context: ctx, cancel: cancel, limiter: a.limiter}
	results, err := a.Allocator.Allocate(search, node, claims)
	if search.stepCount < untimedSteps {
		return results, err
	}
	defer a.limiter.mu.Unlock()
	a.limiter.elapsed += time.Since(search.start)
	if errors.Is(err, errSearchTimeout) {
		a.limiter.timedOutPods.Insert(a.pod.Namespace + "/" + a.pod.Name)
		a.limiter.timedOutInCall = true
		return nil, errSearchTimeout
	}
	return results, err
}

// searchContext counts the steps of one search: the allocator calls Err once in each, on the caller's goroutine.
type searchContext struct {
	context.Context
	cancel    context.CancelCauseFunc
	limiter   *searchLimiter
	stepCount int
	start     time.Time
}

// Err implements context.Context. After untimedSteps it locks the limiter, which Allocate unlocks.
func (c *searchContext) Err() error {
	if c.stepCount++; c.stepCount == untimedSteps {
		c.limiter.mu.Lock()
		c.start = time.Now()
	}
	if c.stepCount >= untimedSteps && time.Since(c.start) >= min(DeviceSearchTimeout, DeviceSearchBudget-c.limiter.elapsed) {
		c.cancel(errSearchTimeout)
	}
	return c.Context.Err()
}
