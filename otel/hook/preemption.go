package hook

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// PreemptionObserver receives the search for victims, on the scheduling goroutine.
type PreemptionObserver interface {
	// PreemptionRefused fires if the pod may not preempt, and PreemptionWaits if a terminating victim is why.
	PreemptionRefused()
	PreemptionWaits(victim *v1.Pod)
	// PreemptionSearches counts the nodes on which an eviction might help.
	PreemptionSearches(potential, all int)
	// PreemptionSearched gives the nodes on which it would not. They may be nil.
	PreemptionSearched(unhelpful NodeStatuses)
	// PreemptionRound gives the candidates that are left after a rule, counted from 0. The rules are
	// upstream's, unless the plugin has its own.
	PreemptionRound(rule int, ownRules bool, survivors []string)
	PreemptionChose(best Candidate, candidates []Candidate)
	// Cooldown fires for each pod with a cooldown that preemption came across.
	Cooldown(cooldown Cooldown)
}

// NodeStatuses is upstream's NodeToStatus.
type NodeStatuses interface {
	ForEachExplicitNode(func(node string, status *fwk.Status))
}

// Candidate is a node and the pods that would have to leave it.
type Candidate interface {
	Name() string
	Victims() *extenderv1.Victims
}

// Cooldown is a pod that is spared until a time, or, with Invalid set, one that is not.
type Cooldown struct {
	Pod     *v1.Pod
	Until   time.Time
	Capped  bool
	Invalid string
}

func (c Cycle) PreemptionRefused() { c.call(Observer.PreemptionRefused) }

func (c Cycle) PreemptionWaits(victim *v1.Pod) {
	c.call(func(o Observer) { o.PreemptionWaits(victim) })
}

func (c Cycle) PreemptionSearches(potential, all int) {
	c.call(func(o Observer) { o.PreemptionSearches(potential, all) })
}

func (c Cycle) PreemptionSearched(unhelpful NodeStatuses) {
	c.call(func(o Observer) { o.PreemptionSearched(unhelpful) })
}

func (c Cycle) PreemptionRound(rule int, ownRules bool, survivors []string) {
	c.call(func(o Observer) { o.PreemptionRound(rule, ownRules, survivors) })
}

func (c Cycle) Cooldown(cooldown Cooldown) { c.call(func(o Observer) { o.Cooldown(cooldown) }) }

// PreemptionChose calls the observer's method, with upstream's own type of candidate.
func PreemptionChose[C Candidate](c Cycle, best C, candidates ...C) {
	c.call(func(o Observer) {
		all := make([]Candidate, len(candidates))
		for i, candidate := range candidates {
			all[i] = candidate
		}
		o.PreemptionChose(best, all)
	})
}

// Preemptor is the pod or the PodGroup for which victims are evicted.
type Preemptor interface {
	GetNamespace() string
	GetName() string
	UID() types.UID
	Priority() int32
	Type() string
	Pods() map[string]*v1.Pod
}

// EvictionObserver follows the victims of one preemption, on any goroutine, several at once.
type EvictionObserver interface {
	Start(victim *v1.Pod)
	// Unbound says that the victim was not bound yet, and is only sent back to the queue.
	Unbound(victim *v1.Pod)
	Done(victim *v1.Pod, err error)
	// End fires when no more victims will be started.
	End()
}

// Evictions is the handle of an EvictionObserver. The zero value does nothing.
type Evictions struct {
	hooks    *Hooks
	observer EvictionObserver
}

type evictionsKey struct{}

// Evicting calls Tracer.Evicting. EvictionsFrom finds the handle in the returned context.
func (h *Hooks) Evicting(ctx context.Context, preemptor Preemptor, victims []*v1.Pod) (context.Context, Evictions) {
	evictions := Evictions{hooks: h}
	h.call(func(t Tracer) { evictions.observer = t.Evicting(preemptor, victims) })
	if evictions.observer != nil {
		ctx = context.WithValue(ctx, evictionsKey{}, evictions)
	}
	return ctx, evictions
}

// EvictionsFrom returns the evictions that ctx belongs to.
func EvictionsFrom(ctx context.Context) Evictions {
	evictions, _ := ctx.Value(evictionsKey{}).(Evictions)
	return evictions
}

func (e Evictions) call(hook func(EvictionObserver)) {
	if e.observer != nil {
		defer e.hooks.recoverPanic(nil)
		hook(e.observer)
	}
}

func (e Evictions) Start(victim *v1.Pod) { e.call(func(o EvictionObserver) { o.Start(victim) }) }

func (e Evictions) Unbound(victim *v1.Pod) { e.call(func(o EvictionObserver) { o.Unbound(victim) }) }

func (e Evictions) Done(victim *v1.Pod, err error) {
	e.call(func(o EvictionObserver) { o.Done(victim, err) })
}

func (e Evictions) End() { e.call(EvictionObserver.End) }
