package hook

import (
	"context"
	"time"

	fwk "k8s.io/kube-scheduler/framework"
)

// Phase is an extension point or a wait.
type Phase string

// The phases.
const (
	PreFilter  Phase = "PreFilter"
	Filter     Phase = "Filter"
	PostFilter Phase = "PostFilter"
	PreScore   Phase = "PreScore"
	Score      Phase = "Score"
	Reserve    Phase = "Reserve"
	Permit     Phase = "Permit"
	PermitWait Phase = "PermitWait"
	PreBind    Phase = "PreBind"
	Bind       Phase = "Bind"
)

// TimeObserver receives timings. Its methods may run on any goroutine, several at once.
type TimeObserver interface {
	// PluginRan fires after each call of a plugin. In Filter and Score it fires for sampled nodes only,
	// with no status.
	PluginRan(phase Phase, plugin string, start, end time.Time, status *fwk.Status)
	// PluginErred fires when a Filter or Score plugin fails on a node, also in preemption's dry runs.
	PluginErred(phase Phase, plugin string, status *fwk.Status)
	// SampleSize is how many nodes to time.
	SampleSize() int
	// PhaseRan fires after Filter, Score and PermitWait.
	PhaseRan(phase Phase, start time.Time, sampledNodes int, status *fwk.Status)
	ExtenderRan(call ExtenderCall, nodesOut int, err error)
}

// Timer times one plugin call or one phase.
type Timer struct {
	cycle  Cycle
	phase  Phase
	plugin fwk.Plugin
	start  time.Time
	sample int32
}

// TimePlugin starts to time a plugin's call.
func TimePlugin(ctx context.Context, phase Phase, plugin fwk.Plugin) Timer {
	cycle := From(ctx)
	if cycle.observer == nil {
		return Timer{}
	}
	return Timer{cycle: cycle, phase: phase, plugin: plugin, start: time.Now()}
}

// PluginErred calls the observer's method.
func (c Cycle) PluginErred(phase Phase, plugin fwk.Plugin, status *fwk.Status) {
	c.call(func(o Observer) { o.PluginErred(phase, plugin.Name(), status) })
}

// TimePhase starts to time a phase. During Filter and Score, SampleNode picks the first nodes.
func TimePhase(ctx context.Context, phase Phase) Timer {
	timer := TimePlugin(ctx, phase, nil)
	if phase != PermitWait {
		timer.cycle.call(func(o Observer) {
			timer.sample = int32(o.SampleSize())
			timer.cycle.hooks.samplesLeft.Store(timer.sample)
		})
	}
	return timer
}

// Stop reports the call or the phase.
func (t Timer) Stop(status *fwk.Status) {
	t.cycle.call(func(o Observer) {
		if t.plugin != nil {
			o.PluginRan(t.phase, t.plugin.Name(), t.start, nowAfter(t.start), status)
			return
		}
		sampled := t.sample
		if sampled > 0 {
			sampled -= max(0, t.cycle.hooks.samplesLeft.Swap(0))
		}
		o.PhaseRan(t.phase, t.start, int(sampled), status)
	})
}

// nowAfter reads one clock, where time.Now reads two.
func nowAfter(earlier time.Time) time.Time { return earlier.Add(time.Since(earlier)) }

// Sample times the plugins that run, one after another, for one node.
type Sample struct {
	cycle Cycle
	last  time.Time
}

// SampleNode returns a Sample that does nothing, unless the node is among the first of its phase.
func (h *Hooks) SampleNode(ctx context.Context) Sample {
	if h == nil || h.samplesLeft.Load() <= 0 {
		return Sample{}
	}
	return takeSample(ctx)
}

func takeSample(ctx context.Context) Sample {
	cycle := From(ctx)
	if cycle.observer == nil || cycle.hooks.samplesLeft.Add(-1) < 0 {
		return Sample{}
	}
	return Sample{cycle: cycle, last: time.Now()}
}

// Lap charges the time since the last lap to a plugin.
func (s *Sample) Lap(phase Phase, plugin fwk.Plugin) {
	if s.cycle.observer != nil {
		s.lap(phase, plugin)
	}
}

func (s *Sample) lap(phase Phase, plugin fwk.Plugin) {
	now := nowAfter(s.last)
	s.cycle.call(func(o Observer) { o.PluginRan(phase, plugin.Name(), s.last, now, nil) })
	s.last = now
}

// Verb is what an extender is asked.
type Verb string

// The verbs.
const (
	FilterVerb     Verb = "filter"
	PrioritizeVerb Verb = "prioritize"
	PreemptVerb    Verb = "preempt"
	BindVerb       Verb = "bind"
)

// ExtenderCall is a request to an extender that is under way.
type ExtenderCall struct {
	Extender fwk.Extender
	Verb     Verb
	NodesIn  int
	Start    time.Time
	cycle    Cycle
}

// CallExtender starts to time a request.
func (c Cycle) CallExtender(extender fwk.Extender, verb Verb, nodesIn int) ExtenderCall {
	if c.observer == nil {
		return ExtenderCall{}
	}
	return ExtenderCall{Extender: extender, Verb: verb, NodesIn: nodesIn, Start: time.Now(), cycle: c}
}

// Done reports the answer.
func (call ExtenderCall) Done(nodesOut int, err error) {
	call.cycle.call(func(o Observer) { o.ExtenderRan(call, nodesOut, err) })
}
