package recorder

import (
	"slices"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// stage is where an attempt is in its life.
//
//	scheduling --Failed--> ended
//	scheduling --Reserved--> binding or bindingUnreported --Bound or Failed--> ended
type stage int

const (
	scheduling stage = iota
	// binding follows a cycle that was submitted.
	binding
	// bindingUnreported follows a cycle that is kept back, because the binding's outcome decides whether it is wanted.
	bindingUnreported
	ended
)

// attempt implements hook.Observer. Its embedded parts capture what the hooks give, a builder turns that into a
// record, and the pod's history says whether the record is submitted.
type attempt struct {
	search
	timings
	preemption

	tracer    *Tracer
	role      hook.Role
	pod       *podState // nil for a group
	selection selection
	stage     stage
	inspector evidence.Inspector
	faulted   atomic.Bool

	// The records outlive the attempt, and point at nothing of upstream's.
	cycle    *schema.Cycle
	binding  *schema.Binding
	reserved schema.Reservation
	table    *schema.TableMemory
	// obstacles kept the pod off the node on which it preempts.
	obstacles []schema.Evidence
	// events are guarded by the tracer's lock.
	events []schema.Event
}

// Begin implements hook.Tracer.
func (t *Tracer) Begin(info hook.Attempt, surrounding hook.Observer) hook.Observer {
	now := time.Now()
	if info.Role == hook.Group {
		group := &attempt{tracer: t, role: hook.Group, cycle: &schema.Cycle{Span: schema.Span{Start: now}}}
		group.setLevel(schema.Top, "")
		return group
	}
	group, _ := surrounding.(*attempt)
	a, tried := info.Trial.Observer().(*attempt)

	t.mu.Lock()
	defer t.mu.Unlock()
	pod := t.stateOf(info.Pod)
	if !tried {
		a = t.newAttempt(info, pod, now)
	}
	if info.Role != hook.Trial {
		if group != nil {
			now = group.cycle.Start
		}
		waited := pod.waited(now)
		pod.nextSpan = schema.NewSpanID()
		if a != nil {
			a.role = info.Role
			a.cycle.Queue = waited
			a.cycle.Start = now
			pod.open = append(pod.open, a)
		}
	}
	if a == nil {
		return nil
	}
	if info.Role == hook.Member {
		a.joinGroup(info, group, tried)
	}
	return a
}

// newAttempt needs t.mu. It returns nil for an attempt that is not traced.
func (t *Tracer) newAttempt(info hook.Attempt, pod *podState, now time.Time) *attempt {
	choice := t.chooseLevel(info.Pod, pod)
	if choice.level == schema.Off {
		if !t.config.Sampling.KeepsFailures() {
			return nil
		}
		choice.selection = onlyIfItFails
		choice.level = schema.Top // Decided raises it, if no node fits.
	}
	a := &attempt{
		search:    search{buffer: &t.rejections},
		tracer:    t,
		role:      info.Role,
		pod:       pod,
		selection: choice.selection,
		inspector: evidence.Inspector{Profile: t.profileOf(info.Profile), Pod: info.Pod, State: info.State, IsAssumed: t.isAssumed, Surveys: t.surveys},
		cycle: &schema.Cycle{
			Span:    schema.Span{ID: pod.nextSpan, Start: now, Links: creatorLinks(info.Pod)},
			Profile: info.Pod.Spec.SchedulerName,
			Attempt: info.Number,
			Owner:   ownerOf(info.Pod),
		},
	}
	a.setLevel(choice.level, choice.reduced)
	return a
}

func (a *attempt) setLevel(level schema.Level, reduced string) {
	limits := a.tracer.limitsOf(level)
	a.cycle.Level = level
	a.cycle.LevelReduced = reduced
	a.search.namesOfNarrowing = limits.narrowed
	a.timings.detailed = level.AtLeast(schema.Detail)
	a.preemption.listedCandidates = min(limits.nodes, detailNodes)
}

// Current implements hook.Tracer.
func (t *Tracer) Current(pod *v1.Pod) hook.Observer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.pods[pod.UID]; state != nil && len(state.open) > 0 {
		return state.open[len(state.open)-1]
	}
	return nil
}

// joinGroup turns a trial into the member's real attempt.
func (a *attempt) joinGroup(info hook.Attempt, group *attempt, tried bool) {
	c := a.cycle
	c.Group = &schema.Group{Result: resultOf(info.GroupStatus), Message: scrub(info.GroupStatus.Message()), Members: info.GroupSize, NotTried: !tried}
	if group != nil && group.preemption.ran {
		a.preemption = group.preemption
		a.preemption.ofGroup = true
	}
	if c.Group.Result != schema.Success {
		// A placement that came to nothing must not read as a decision.
		c.Group.TrialNode = c.SelectedNode
		c.SelectedNode = ""
		c.Path = ""
		dropRanking(c)
	}
}

// PluginRan implements hook.Observer.
func (a *attempt) PluginRan(phase hook.Phase, plugin string, start, end time.Time, status *fwk.Status) {
	if phase == hook.PostFilter {
		a.preemption.postFilterRan(plugin, status)
		// DynamicResources fails here whenever PreFilter stopped before its turn, which tells nobody anything.
		if !a.preemption.began && a.timings.failure().FailedPhase == schema.PreFilter {
			status = nil
		}
	}
	if a.role != hook.Group { // Its phases are those of many trials.
		a.timings.pluginRan(phase, plugin, start, end, status)
	}
}

// PluginErred implements hook.Observer. Upstream gets over the errors in batching's and preemption's own calls.
func (a *attempt) PluginErred(phase hook.Phase, plugin string, status *fwk.Status) {
	if a.search.started && !a.search.ended {
		a.timings.pluginErred(phase, plugin, status)
	}
}

// PreemptionChose implements hook.Observer. Preemption has worked on copies, so the node still has its victims.
func (a *attempt) PreemptionChose(chosen hook.Candidate, candidates []hook.Candidate) {
	a.preemption.chose(chosen, candidates)
	if a.role == hook.Group {
		return
	}
	if node := a.inspector.Snapshot(chosen.Name()); node != nil {
		a.inspector.Allow(baseWork)
		a.obstacles = a.inspector.Obstacles(node)
	}
}

// PreFiltered implements hook.Observer.
func (a *attempt) PreFiltered(nodes []fwk.NodeInfo, status *fwk.Status) {
	a.search.all = nodes
	a.inspector.Nodes = nodes
	if status.IsRejected() && status.Plugin() == "" { // The narrowings have no node in common.
		a.timings.setFailure(schema.Outcome{FailedPhase: schema.PreFilter, FailedPlugin: a.search.narrowers(), Message: status.Message()})
	}
}

// Searching implements hook.Observer.
func (a *attempt) Searching(candidates []fwk.NodeInfo) {
	if a.search.started {
		a.timings.setFailure(schema.Outcome{}) // Upstream goes on after an error on the nominated node.
	}
	a.search.start(candidates)
}

// Origin implements hook.Observer.
func (a *attempt) Origin() hook.Origin {
	if a.selection == onlyIfItFails {
		return hook.Origin{}
	}
	return hook.Origin{PodUID: a.pod.identity.UID, Span: a.cycle.ID}
}

// Decided implements hook.Observer. The snapshot and the plugins' states are still as the decision saw them.
func (a *attempt) Decided(node string, scoring bool) {
	defer a.search.release()
	if node == "" {
		a.tracer.locked(func() { a.setLevel(a.levelOfFailure()) })
	}
	a.inspector.Repeatable = node == "" || a.tracer.config.Thorough
	b := builder{
		cycle:     a.cycle,
		limits:    a.tracer.limitsOf(a.cycle.Level),
		search:    &a.search,
		inspector: &a.inspector,
		snapshot:  &a.tracer.rooms,
		trial:     a.role == hook.Trial,
		// Unless its binding or its group fails, nobody will see this record.
		choiceOnly: node != "" && a.selection == onlyIfItFails,
	}
	if focus := a.tracer.config.Focus; focus != nil {
		b.focus = focus()
	}
	b.build(node, scoring, a.timings.failure())
	a.table = b.table
}

// Reserved implements hook.Observer.
func (a *attempt) Reserved() {
	c := a.cycle
	c.Result = schema.Success
	c.End = time.Now()
	c.Phases = a.timings.takePhases()
	a.binding = &schema.Binding{Span: schema.Span{ID: schema.NewSpanID(), Start: c.End}}
	a.reserved = schema.Reservation{Cycle: c.ID, Node: c.SelectedNode}
	a.tracer.locked(a.reportReservation)
}

// Bound implements hook.Observer.
func (a *attempt) Bound() {
	defer a.end()
	a.endBinding(schema.Outcome{Result: schema.Success})
	a.tracer.locked(a.reportBound)
}

// Failed implements hook.Observer.
func (a *attempt) Failed(status *fwk.Status, nomination *fwk.NominatingInfo) {
	if a.role == hook.Group {
		return
	}
	defer a.end()
	outcome := a.timings.failure()
	outcome.Result = resultOf(status)
	// The text of "no node fits" is costly to build, and the rejections say it better.
	if outcome.Result == schema.Error || outcome.Message == "" && !a.search.started {
		outcome.Message = scrub(status.Message())
	}
	if a.stage != scheduling {
		a.endBinding(outcome)
		a.tracer.locked(a.reportFailedBinding)
		return
	}
	c := a.cycle
	c.Outcome = outcome
	c.End = time.Now()
	c.Phases = a.timings.takePhases()
	c.Preemption = a.preemption.finish(c, nomination, a.inspector.Pod)
	c.MainPlugin = mainPlugin(c)
	cause := causeOf(a.inspector.Pod, c, outcome)
	content := contentOf(cause, c)
	a.tracer.locked(func() { a.reportFailedCycle(cause, content) })
}

func (a *attempt) endBinding(outcome schema.Outcome) {
	b := a.binding
	b.Outcome = outcome
	b.End = time.Now()
	b.Phases = a.timings.takePhases()
	if outcome.FailedPhase == schema.PreBind {
		a.inspector.Allow(baseWork)
		b.Evidence = a.inspector.Blamed(schema.PreBind, outcome.FailedPlugin)
	}
}

func (a *attempt) end() {
	a.tracer.mu.Lock()
	defer a.tracer.mu.Unlock()
	a.stage = ended
	a.pod.open = slices.DeleteFunc(a.pod.open, func(other *attempt) bool { return other == a })
	a.tracer.release(a.pod)
}

func resultOf(status *fwk.Status) schema.Result {
	switch {
	case status.IsSuccess():
		return schema.Success
	case status.IsRejected():
		return schema.Unschedulable
	default:
		return schema.Error
	}
}
