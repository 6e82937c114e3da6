package hook

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// Role is the part that an Attempt plays.
type Role int

const (
	// Alone is the cycle of a pod that is scheduled by itself.
	Alone Role = iota
	// Group is the cycle of a PodGroup. It has no pod, and surrounds the other two roles.
	Group
	// Trial is a member's tentative placement. It never ends: a Member adopts it, or it is forgotten.
	Trial
	// Member is what a PodGroup's outcome means for one of its pods.
	Member
)

// Attempt describes a cycle as it begins.
type Attempt struct {
	Role    Role
	Pod     *v1.Pod
	Number  int
	Profile fwk.Handle
	State   fwk.CycleState

	// The rest is for a Member. Trial is zero if the pod was not tried.
	Trial       Cycle
	GroupStatus *fwk.Status
	GroupSize   int
}

// Observer receives the hooks of one attempt, on the scheduling goroutine unless a method says otherwise.
type Observer interface {
	TimeObserver
	PreemptionObserver

	// Narrowed fires for each PreFilter plugin that restricts the nodes.
	Narrowed(plugin string, nodes sets.Set[string])
	// PreFiltered gives all nodes and the verdict of PreFilter as a whole.
	PreFiltered(nodes []fwk.NodeInfo, status *fwk.Status)
	// Hinted gives the cached ranking from which batching proposes a node, that node included.
	Hinted(hint Hint)
	// Searching, Rejected and Searched fire for a nominated or hinted node, and then, unless Shortcut
	// follows, again for all candidates. Rejected gives an index into them.
	Searching(candidates []fwk.NodeInfo)
	Rejected(candidate int, name string, status *fwk.Status)
	Searched(feasible []fwk.NodeInfo)
	// ExtenderFiltered gives an extender's answer, and its reasons by node name.
	ExtenderFiltered(extender string, feasible []fwk.NodeInfo, failed, unresolvable map[string]string)
	Shortcut()
	// Ranked gives every scored node, in any order.
	Ranked(scores []fwk.NodePluginScores)
	// Origin identifies this cycle to later ones that reuse its ranking.
	Origin() Origin
	// Decided fires before anything is assumed or preempted. The node is empty if there is none.
	// Scoring says whether the profile has anything that scores.
	Decided(node string, scoring bool)

	// Reserved ends the scheduling cycle and starts the binding cycle.
	Reserved()
	// Bound ends the binding cycle, on its goroutine.
	Bound()
	// Failed ends whichever cycle is running, on its goroutine, after the failure was handled.
	Failed(status *fwk.Status, nomination *fwk.NominatingInfo)
}

// Origin is the cycle that made a cached ranking. It is zero if that cycle is not exported.
type Origin struct {
	PodUID string
	Span   [8]byte
}

// Hint is batching's proposal. Scores is valid until Decided.
type Hint struct {
	Node   string
	Scores []fwk.NodePluginScores
	Origin Origin
	// Rescored is the node that was scored again, if Scores has it.
	Rescored string
}

// CachedScores returns the array behind batching's sorted nodes.
func CachedScores(sorted interface{ Len() int }) []fwk.NodePluginScores {
	if heap, ok := sorted.(interface{ TraceScores() []fwk.NodePluginScores }); ok {
		return heap.TraceScores()
	}
	return nil
}

// Cycle is an attempt's handle. Its methods call the Observer's of the same name. The zero value does nothing.
type Cycle struct {
	hooks    *Hooks
	observer Observer
}

type cycleKey struct{}

// cycleContext is context.WithValue without a second allocation for the value.
type cycleContext struct {
	context.Context
	cycle Cycle
}

// Value implements context.Context.
func (c *cycleContext) Value(key any) any {
	if key == (cycleKey{}) {
		return &c.cycle
	}
	return c.Context.Value(key)
}

// withCycle puts the logger back on top, because upstream looks it up for every plugin and node.
func withCycle(ctx context.Context, cycle Cycle) context.Context {
	return klog.NewContext(&cycleContext{ctx, cycle}, klog.FromContext(ctx))
}

// Begin starts an attempt. From finds it in the returned context.
func Begin(ctx context.Context, attempt Attempt) (context.Context, Cycle) {
	group := From(ctx)
	cycle := Cycle{hooks: group.hooks}
	cycle.hooks.call(func(t Tracer) { cycle.observer = t.Begin(attempt, group.observer) })
	if cycle.observer == nil && group.observer == nil { // An untraced member must still hide its group.
		return ctx, cycle
	}
	return withCycle(ctx, cycle), cycle
}

// From returns the attempt that ctx belongs to.
func From(ctx context.Context) Cycle {
	if cycle, ok := ctx.Value(cycleKey{}).(*Cycle); ok {
		return *cycle
	}
	return Cycle{}
}

// CycleOf finds a pod's attempt where upstream passes no context.
func (h *Hooks) CycleOf(pod *v1.Pod) Cycle {
	cycle := Cycle{hooks: h}
	h.call(func(t Tracer) { cycle.observer = t.Current(pod) })
	return cycle
}

// Observer returns what Tracer.Begin returned.
func (c Cycle) Observer() Observer { return c.observer }

func (c Cycle) call(hook func(Observer)) {
	if c.observer != nil {
		defer c.hooks.recoverPanic(c.observer)
		hook(c.observer)
	}
}

func (c Cycle) Narrowed(plugin string, nodes sets.Set[string]) {
	c.call(func(o Observer) { o.Narrowed(plugin, nodes) })
}

func (c Cycle) PreFiltered(nodes []fwk.NodeInfo, status *fwk.Status) {
	c.call(func(o Observer) { o.PreFiltered(nodes, status) })
}

func (c Cycle) Hinted(hint Hint) { c.call(func(o Observer) { o.Hinted(hint) }) }

func (c Cycle) Searching(candidates []fwk.NodeInfo) {
	c.call(func(o Observer) { o.Searching(candidates) })
}

func (c Cycle) Rejected(candidate int, name string, status *fwk.Status) {
	if c.observer != nil { // This runs for every node, so it spares itself the closure.
		defer c.hooks.recoverPanic(c.observer)
		c.observer.Rejected(candidate, name, status)
	}
}

func (c Cycle) Searched(feasible []fwk.NodeInfo) { c.call(func(o Observer) { o.Searched(feasible) }) }

func (c Cycle) ExtenderFiltered(extender fwk.Extender, feasible []fwk.NodeInfo, failed, unresolvable map[string]string) {
	c.call(func(o Observer) { o.ExtenderFiltered(extender.Name(), feasible, failed, unresolvable) })
}

func (c Cycle) Shortcut() { c.call(Observer.Shortcut) }

func (c Cycle) Ranked(scores []fwk.NodePluginScores) { c.call(func(o Observer) { o.Ranked(scores) }) }

func (c Cycle) Origin() (origin Origin) {
	c.call(func(o Observer) { origin = o.Origin() })
	return origin
}

func (c Cycle) Decided(node string, scoring bool) {
	c.call(func(o Observer) { o.Decided(node, scoring) })
}

func (c Cycle) Reserved() { c.call(Observer.Reserved) }

func (c Cycle) Bound() { c.call(Observer.Bound) }

func (c Cycle) Failed(status *fwk.Status, nomination *fwk.NominatingInfo) {
	c.call(func(o Observer) { o.Failed(status, nomination) })
}
