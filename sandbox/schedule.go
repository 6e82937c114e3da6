package sandbox

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Outcome is what came of one attempt.
type Outcome struct {
	// Node is empty unless the pod was placed.
	Node string
	// Nominated is the node that preemption would clear of the Victims. They stay, and the pod is not nominated.
	// They must not be changed.
	Nominated string
	Victims   []*v1.Pod
	// HeldBy is the plugin that kept the pod from being tried.
	HeldBy string
	// Message is that plugin's, or else upstream's for the PodScheduled condition of a pod that got no node.
	Message string
	// TimedOut says that a device search reached its time limit. Its node counted as rejected, though the pod may fit it.
	TimedOut bool
}

// Result is an Outcome with its records. Either Hold or Cycle is set.
type Result struct {
	Outcome
	Hold  *schema.Hold
	Cycle *schema.Cycle
	// Evictions are those that preemption asked for.
	Evictions []schema.Eviction
}

// Schedule runs one cycle for a Pending pod. If a node is found, the pod and its claims take their room there.
// Otherwise the cluster stays as it was, and the next call is the pod's next attempt.
//
// A member of a PodGroup is tried together with the group's other Pending pods, which may be placed too.
func (s *Sandbox) Schedule(namespace, name string) (Result, error) {
	return s.ScheduleWithFocus(namespace, name, "")
}

// ScheduleWithFocus is Schedule with a record that has the evidence for a node, wherever that node stands.
func (s *Sandbox) ScheduleWithFocus(namespace, name, node string) (Result, error) {
	s.tracer.recording = true
	s.tracer.focus = node
	return s.attempt(namespace, name)
}

// Place is Schedule without the cost of records. If nodes are named, only they are filtered, scored and searched
// for victims, beside one to which the pod is nominated. Pods on the others still count for affinity and spreading.
func (s *Sandbox) Place(namespace, name string, only ...string) (Outcome, error) {
	s.tracer.recording = false
	if len(only) > 0 {
		s.only = sets.New(only...)
		defer func() { s.only = nil }()
	}
	result, err := s.attempt(namespace, name)
	return result.Outcome, err
}

// Serves says whether a profile has that name.
func (s *Sandbox) Serves(schedulerName string) bool {
	return s.scheduler.Profiles.HandlesSchedulerName(schedulerName)
}

func (s *Sandbox) profileOf(pod *v1.Pod) (framework.Framework, error) {
	if !s.Serves(pod.Spec.SchedulerName) {
		return nil, fmt.Errorf("no profile is named %q", pod.Spec.SchedulerName)
	}
	return s.scheduler.Profiles[pod.Spec.SchedulerName], s.ctx.Err()
}

func (s *Sandbox) attempt(namespace, name string) (Result, error) {
	pod, found := Get[*v1.Pod](s, namespace, name)
	if !found {
		return Result{}, fmt.Errorf("there is no pod %s/%s", namespace, name)
	}
	profile, err := s.profileOf(pod)
	switch {
	case err != nil:
		return Result{}, err
	case pod.Spec.NodeName != "":
		return Result{}, fmt.Errorf("pod %s/%s is on %s already", namespace, name, pod.Spec.NodeName)
	case pod.DeletionTimestamp != nil:
		return Result{}, fmt.Errorf("pod %s/%s is being deleted", namespace, name)
	}
	defer s.client.ClearActions()

	members := s.members(pod)
	s.tracer.begin(members)
	s.enqueue(members)
	for range members {
		// Pop would wait for ever for a pod that is held.
		if slices.ContainsFunc(s.scheduler.SchedulingQueue.PodsInActiveQ(), s.tracer.isUntried) {
			s.scheduler.ScheduleOne(s.ctx)
		}
	}
	for _, member := range members {
		s.awaitBinding(profile, member)
	}
	if err := s.ctx.Err(); err != nil {
		return Result{}, err
	}
	result, err := s.tracer.resultOf(pod)
	for _, member := range members {
		s.settle(profile, member)
	}
	return result, errors.Join(err, s.ctx.Err())
}

func (s *Sandbox) enqueue(members []*v1.Pod) {
	for _, member := range members {
		s.informers.of(member).notify(nil, member)
	}
	if len(members) > 1 {
		// The first were held while their group was too small, and must not sit out a backoff for that.
		byUID := map[string]*v1.Pod{}
		for _, member := range members {
			byUID[string(member.UID)] = member
		}
		s.scheduler.SchedulingQueue.Activate(klog.FromContext(s.ctx), byUID)
	}
}

// awaitBinding ends a wait at Permit, since nothing can happen meanwhile. A pod by itself is let through. A member
// waits for others of its group, which have had their turn.
func (s *Sandbox) awaitBinding(profile framework.Framework, pod *v1.Pod) {
	if waiting := profile.GetWaitingPod(pod.UID); waiting != nil {
		for _, plugin := range waiting.GetPendingPlugins() {
			if groupOf(pod) == "" {
				waiting.Allow(plugin)
			} else {
				waiting.Reject(plugin, "too few pods of its group have a node")
			}
		}
	}
	if ended := s.tracer.attemptOf(pod).bindingEnded; ended != nil {
		select {
		case <-ended:
		case <-s.ctx.Done():
		}
	}
}

// settle takes a pod out of the queue, or does what the API server would do with its binding.
func (s *Sandbox) settle(profile framework.Framework, pod *v1.Pod) {
	attempt := s.tracer.attemptOf(pod)
	s.OnUndo(func() { s.tracer.numbers[pod.UID] = attempt.earlier })
	node := attempt.outcome.Node
	if node == "" {
		s.informers.of(pod).notify(pod, nil)
		s.nominate(pod)
		return
	}
	bound := pod.DeepCopy()
	bound.Spec.NodeName = node
	bound.Status.NominatedNodeName = ""
	s.Apply(bound)
	s.storeAllocations(profile, bound)
	s.storeVolumeBindings(profile, attempt.state, node)
	s.OnUndo(func() { profile.RunReservePluginsUnreserve(s.ctx, attempt.state, bound, node) })
}
