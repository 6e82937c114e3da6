package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/recorder"
)

// ErrUnknownNode says that a pod went to a node that the sandbox does not have.
var ErrUnknownNode = errors.New("the node is not known")

// Follower is a sandbox that decides nothing, and explains what another scheduler decided. Schedule and Place must
// not be called on it.
type Follower struct {
	*Sandbox
	hooks *followerHooks
}

// followerHooks gives an attempt the observer that was made for it.
type followerHooks struct {
	*recorder.Tracer
	next hook.Observer
}

// Begin implements hook.Tracer.
func (h *followerHooks) Begin(hook.Attempt, hook.Observer) hook.Observer { return h.next }

// Follow takes over a sandbox that has not tried a pod yet.
func Follow(s *Sandbox, records *recorder.Tracer) *Follower {
	f := &Follower{Sandbox: s, hooks: &followerHooks{Tracer: records}}
	hook.FromContext(s.ctx).SetTracer(f.hooks)
	var patched any = s.scheduler
	patched.(hook.Scheduler).TraceLeading(s.ctx)
	return f
}

// Stored returns the object of the same kind and name, or nil.
func (f *Follower) Stored(like Object) Object {
	return f.informers.of(like).get(cache.MetaObjectToName(like))
}

// OfKind is List for one of Kinds.
func (f *Follower) OfKind(kind runtimeschema.GroupVersionKind) (objects []Object) {
	for _, informer := range f.informers {
		if informer.kind == kind {
			for _, object := range informer.GetStore().List() {
				objects = append(objects, object.(Object))
			}
		}
	}
	return objects
}

// HeldBy returns the first plugin that keeps a pod out of the queue, if one does.
func (f *Follower) HeldBy(pod *v1.Pod) (plugin string, status *fwk.Status) {
	for _, p := range f.scheduler.Profiles[pod.Spec.SchedulerName].PreEnqueuePlugins() {
		if status := p.PreEnqueue(f.ctx, pod); !status.IsSuccess() {
			return p.Name(), status
		}
	}
	return "", nil
}

// Retraced is an attempt that was run again.
type Retraced struct {
	// Observation is nil if the pod is not traced, and then nothing was run. The caller ends it.
	*recorder.Observation
	// Fits says that the search found a node. If it did not, Message is upstream's.
	Fits    bool
	Message string
}

// Retrace runs upstream's search for a Pending pod, which in a large cluster stops at a sample. If the pod got a
// node, that one is filtered too, and is scored with those that were found, whether or not it passes. Nothing changes,
// and no victims are looked for.
func (f *Follower) Retrace(pod *v1.Pod, seen recorder.Sighting) (Retraced, error) {
	steered, err := f.profileOf(pod)
	if err != nil {
		return Retraced{}, err
	}
	profile := steered.(*steeredProfile).Framework
	state := framework.NewCycleState()
	observation := f.hooks.Observe(hook.Attempt{Pod: pod, Profile: profile, State: state}, seen)
	if observation == nil {
		return Retraced{}, nil
	}
	selected, found := f.Node(seen.Node) // It brings the snapshot up to date.
	if seen.Node != "" && !found {
		observation.Abandon()
		return Retraced{}, ErrUnknownNode
	}

	search := &retracedSearch{Observer: observation, selected: seen.Node}
	ctx, _ := f.begin(search)
	err = f.search(ctx, unscored{profile}, state, pod)
	var noneFits *framework.FitError
	if err != nil && !errors.As(err, &noneFits) && !errors.Is(err, scheduler.ErrNoNodesAvailable) {
		observation.Abandon()
		return Retraced{}, fmt.Errorf("filtering: %w", err)
	}
	retraced := Retraced{Observation: observation, Fits: err == nil}
	if err != nil {
		retraced.Message = err.Error()
	}

	ctx, cycle := f.begin(observation)
	switch {
	case seen.Node == "":
	case !search.started:
		cycle.Searching(nil) // PreFilter rejected the pod, and left nothing for the score plugins to read.
	default:
		search.visit(selected, func() *fwk.Status { return profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, selected) })
		nodes := search.feasible
		if !slices.Contains(nodes, selected) {
			nodes = append(slices.Clip(nodes), selected)
		}
		cycle.Ranked(f.score(ctx, profile, state, pod, nodes))
	}
	cycle.Decided(seen.Node, profile.HasScorePlugins())
	return retraced, nil
}

func (f *Follower) begin(observer hook.Observer) (context.Context, hook.Cycle) {
	f.hooks.next = observer
	return hook.Begin(f.ctx, hook.Attempt{})
}

// search calls upstream's SchedulePod, whose last parameter changed in 1.36.
func (f *Follower) search(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod) (err error) {
	switch schedulePod := any(f.scheduler.SchedulePod).(type) {
	case func(context.Context, framework.Framework, fwk.CycleState, *v1.Pod) (scheduler.ScheduleResult, error):
		_, err = schedulePod(ctx, profile, state, pod)
	case func(context.Context, framework.Framework, fwk.CycleState, *framework.QueuedPodInfo) (scheduler.ScheduleResult, error):
		_, err = schedulePod(ctx, profile, state, &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
	default:
		err = fmt.Errorf("SchedulePod is a %T in this Kubernetes", schedulePod)
	}
	return err
}

// score returns nil if a plugin fails, which the observation hears of.
func (f *Follower) score(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) []fwk.NodePluginScores {
	f.images.attach(nodes)
	if !profile.RunPreScorePlugins(ctx, state, pod, nodes).IsSuccess() {
		return nil
	}
	timer := hook.TimePhase(ctx, hook.Score)
	scores, status := profile.RunScorePlugins(ctx, state, pod, nodes)
	timer.Stop(status)
	return scores
}
