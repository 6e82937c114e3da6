package recorder

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// slowPhase is where upstream, too, logs a cycle as slow.
	slowPhase = 100 * time.Millisecond
	// slowBind is higher, because a busy scheduler's bindings queue up behind its API client's rate limit.
	slowBind = time.Second
	// How many nodes are timed in Filter and in Score. Level top needs only the name of a slow plugin.
	topSample    = 2
	detailSample = 8
	// usualPlugins spares the list of times from growing.
	usualPlugins = 16
)

// timings sums plugin calls into phases. It keeps them all if detailed, and else the slow and the failed.
type timings struct {
	detailed bool

	mu      sync.Mutex
	current schema.Phase
	times   []pluginTime
	phases  []schema.Phase
	// stoppedBy is the call that stopped the attempt, and waiting the Permit plugins that asked to wait.
	stoppedBy schema.Outcome
	waiting   []string
}

type pluginTime struct {
	plugin string
	sum    time.Duration
}

// SampleSize implements hook.Observer.
func (t *timings) SampleSize() int {
	if t.detailed {
		return detailSample
	}
	return topSample
}

func (t *timings) pluginRan(phase hook.Phase, plugin string, start, end time.Time, status *fwk.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enter(phase, start)
	t.current.End = end
	at := slices.IndexFunc(t.times, func(earlier pluginTime) bool { return earlier.plugin == plugin })
	if at < 0 {
		at = len(t.times)
		t.times = append(slices.Grow(t.times, max(0, usualPlugins-at)), pluginTime{plugin: plugin})
	}
	t.times[at].sum += end.Sub(start)
	switch {
	case status.IsSuccess() || status.IsSkip():
	case status.IsWait():
		t.waiting = append(t.waiting, plugin)
	case phase != hook.PostFilter || !status.IsRejected():
		t.fail(plugin, status)
	}
}

func (t *timings) pluginErred(phase hook.Phase, plugin string, status *fwk.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enter(phase, time.Now())
	t.fail(plugin, fwk.NewStatus(fwk.Error, status.Message()))
}

// PhaseRan implements hook.Observer.
func (t *timings) PhaseRan(phase hook.Phase, start time.Time, sampledNodes int, status *fwk.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enter(phase, start)
	t.current.Start = start
	t.current.End = time.Now()
	t.current.SampledNodes = sampledNodes
	if phase == hook.PermitWait {
		t.current.Plugin = strings.Join(t.waiting, ",")
	}
	if !status.IsSuccess() {
		t.fail(status.Plugin(), status)
	}
	t.leave()
}

// ExtenderRan implements hook.Observer.
func (t *timings) ExtenderRan(call hook.ExtenderCall, nodesOut int, err error) {
	extender, end := call.Extender, time.Now()
	if call.Verb == hook.FilterVerb && !extender.IsFilter() || call.Verb == hook.PrioritizeVerb && !extender.IsPrioritizer() {
		return // Upstream answered for it, without a request.
	}
	phase := schema.Phase{
		Span: schema.Span{ID: schema.NewSpanID(), Start: call.Start, End: end}, Name: schema.Extender, Plugin: scrub(extender.Name()),
		Extender: &schema.ExtenderCall{Verb: string(call.Verb), NodesIn: call.NodesIn, NodesOut: nodesOut},
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		phase.Result = schema.Error
		phase.Message = scrub(err.Error())
		phase.Extender.NodesOut = 0
		// Upstream ignores every failure to prioritize.
		phase.Extender.Ignored = extender.IsIgnorable() || call.Verb == hook.PrioritizeVerb
		if !phase.Extender.Ignored && call.Verb != hook.PreemptVerb {
			t.stoppedBy = schema.Outcome{FailedPhase: schema.Extender, FailedPlugin: phase.Plugin, Message: phase.Message}
		}
	}
	if t.detailed || err != nil || end.Sub(call.Start) > slowPhase {
		t.phases = append(t.phases, phase)
	}
}

func (t *timings) enter(phase hook.Phase, start time.Time) {
	if t.current.Name != schema.PhaseName(phase) {
		t.leave()
		t.current.Name = schema.PhaseName(phase)
		t.current.Start = start
	}
}

// fail keeps a phase's first failure, since those of parallel PreBind plugins follow from it. PreFilter goes
// on after a rejection, and reports its last.
func (t *timings) fail(plugin string, status *fwk.Status) {
	p := &t.current
	if p.Result != "" && p.Name != schema.PreFilter {
		return
	}
	p.Result = resultOf(status)
	p.Plugin = plugin
	p.Message = scrub(status.Message())
	if p.Name != schema.PostFilter { // The attempt had failed already.
		t.stoppedBy = schema.Outcome{FailedPhase: p.Name, FailedPlugin: plugin, Message: p.Message}
	}
}

func (t *timings) leave() {
	p, times := &t.current, t.times
	limit := slowPhase
	if p.Name == schema.Bind {
		limit = slowBind
	}
	if slow := p.End.Sub(p.Start) > limit; p.Name != "" && (t.detailed || slow || p.Result != "") {
		slices.SortStableFunc(times, func(a, b pluginTime) int { return cmp.Compare(b.sum, a.sum) })
		if slow && p.Plugin == "" && len(times) > 0 && explains(times[0].sum, p) {
			p.Plugin = times[0].plugin
		}
		p.ID = schema.NewSpanID()
		p.Times = make([]schema.PluginTime, len(times))
		for i, spent := range times {
			p.Times[i] = schema.PluginTime{Plugin: spent.plugin, Millis: schema.MillisOf(spent.sum)}
		}
		t.phases = append(t.phases, *p)
	}
	t.current = schema.Phase{}
	t.times = times[:0]
}

// explains keeps a plugin from being named as slow when the time went elsewhere, such as to a pause of the
// process or to a node outside the sample. A sound Filter or Score call takes microseconds.
func explains(sum time.Duration, p *schema.Phase) bool {
	if p.SampledNodes > 0 {
		return sum/time.Duration(p.SampledNodes) > 200*time.Microsecond
	}
	return sum > p.End.Sub(p.Start)/4
}

// takePhases ends a cycle.
func (t *timings) takePhases() []schema.Phase {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave()
	phases := t.phases
	t.phases = nil
	t.stoppedBy = schema.Outcome{}
	return phases
}

func (t *timings) failure() schema.Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stoppedBy
}

func (t *timings) setFailure(outcome schema.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stoppedBy = outcome
}
