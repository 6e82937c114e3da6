package observer

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/recorder"
)

// waitingPod has no node yet, and is for one of the observed schedulers.
type waitingPod struct {
	// pod is its last version.
	pod   *v1.Pod
	since time.Time
	// hasTurn says that its place in the scheduler's queue is known, and that no attempt has shown yet.
	hasTurn bool
	// reserved is set from when the scheduler shows its choice until the binding.
	reserved *placement
	// nominatedFor is the node under which preemptions lists it, and nomination is that of its last failure.
	nominatedFor string
	nomination   recorder.Nomination
}

// podChanged explains what a change shows, and then applies it.
func (o *observer) podChanged(c *change, pod *v1.Pod) {
	w := o.waiting[pod.UID]
	if w != nil && w.hasTurn && !c.isGone() && showsOutcome(pod) {
		o.handleEarlierTurns(c, w)
	}
	switch {
	case c.isGone():
		defer o.follower.Delete(pod)
		o.gone(c, pod, w)
	case pod.Spec.NodeName != "":
		defer o.follower.Apply(pod)
		o.hasNode(c, pod, w)
	case o.schedulerNames.Has(pod.Spec.SchedulerName):
		if w == nil {
			w = &waitingPod{since: c.seen}
			o.waiting[pod.UID] = w
		}
		defer o.update(w, pod)
		o.waits(c, pod, w)
	default:
		o.follower.Apply(pod)
	}
}

func (o *observer) gone(c *change, pod *v1.Pod, w *waitingPod) {
	if w == nil {
		o.noteVictim(c, pod)
		o.preemptions.told.Delete(pod.UID)
		return
	}
	if !c.isWatched() {
		vanished.skipped(gap)
	}
	o.forget(w)
}

func (o *observer) hasNode(c *change, pod *v1.Pod, w *waitingPod) {
	switch {
	case w != nil:
		defer o.forget(w)
		o.explainBinding(c, w, pod.Spec.NodeName)
	case c.kind == inList && c.feed.listed && o.follower.Stored(pod) == nil && o.mayHaveBeenScheduled(pod):
		bound.skipped(gap)
	}
	o.noteVictim(c, pod)
}

// mayHaveBeenScheduled is for a pod that was never seen without a node. A binding sets the condition, but so does
// kubelet for a pod that was created on its node.
func (o *observer) mayHaveBeenScheduled(pod *v1.Pod) bool {
	_, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	return condition != nil && o.schedulerNames.Has(pod.Spec.SchedulerName) && pod.Annotations[v1.MirrorPodAnnotationKey] == ""
}

// waits takes a waitingPod that still has the version before, or none.
func (o *observer) waits(c *change, pod *v1.Pod, w *waitingPod) {
	isNew := w.pod == nil
	before := w.pod
	if isNew {
		before = &v1.Pod{}
		w.pod = pod
	}
	failure := failureOf(pod)
	nominated := pod.Status.NominatedNodeName
	isNominatedAnew := nominated != "" && nominated != before.Status.NominatedNodeName
	switch {
	case pod.DeletionTimestamp != nil:
		w.hasTurn = false
		o.unexplained.Delete(pod.UID)
	case len(pod.Spec.SchedulingGates) > 0:
		if !slices.Equal(pod.Spec.SchedulingGates, before.Spec.SchedulingGates) {
			o.explainHold(c, pod)
		}
	case failure != failureOf(before) && failure != (v1.PodCondition{}), isNominatedAnew && o.needsRoom(pod):
		o.release(w)
		o.explainFailure(c, w, pod)
	case isNominatedAnew:
		// The scheduler names its choice before it binds volumes or devices, or waits at Permit.
		o.release(w)
		w.reserved = o.retracePlacement(c, w, nominated)
	case nominated == "" && w.reserved != nil:
		o.release(w)
	case c.isWatched() && (isNew || len(before.Spec.SchedulingGates) > 0):
		o.enqueue(w, pod)
	}
}

// failureOf returns the reason and the message of the scheduler's last failure, or the zero condition.
func failureOf(pod *v1.Pod) v1.PodCondition {
	condition := kube.FindRejection(pod)
	if condition == nil {
		return v1.PodCondition{}
	}
	return v1.PodCondition{Reason: condition.Reason, Message: condition.Message}
}

func hasFailed(pod *v1.Pod) bool { return failureOf(pod) != v1.PodCondition{} }

func showsOutcome(pod *v1.Pod) bool {
	return pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || hasFailed(pod)
}

// needsRoom tells a preemption that left the pod's message as it was from a choice of a node.
func (o *observer) needsRoom(pod *v1.Pod) bool {
	if !hasFailed(pod) {
		return false
	}
	node := pod.Status.NominatedNodeName
	verdicts, err := o.follower.Filter(pod, node)
	return err != nil || !verdicts[0].Fits || len(o.preemptions.untied[node]) > 0
}

// update gives the sandbox a waiting pod. One that has a node reserved takes its room there, as in the scheduler.
func (o *observer) update(w *waitingPod, pod *v1.Pod) {
	o.preemptions.renominate(w, pod.Status.NominatedNodeName)
	w.pod = pod
	if w.reserved == nil {
		o.follower.Apply(pod)
		return
	}
	assumed := *pod
	assumed.Spec.NodeName = w.reserved.node
	o.follower.Apply(&assumed)
}

// release ends a reservation that came to nothing.
func (o *observer) release(w *waitingPod) {
	if w.reserved == nil {
		return
	}
	if w.reserved.observation != nil {
		w.reserved.observation.Abandon()
	}
	w.reserved = nil
	w.pod = withoutNomination(w.pod)
	o.follower.Apply(w.pod)
}

func withoutNomination(pod *v1.Pod) *v1.Pod {
	copied := *pod
	copied.Status.NominatedNodeName = ""
	return &copied
}

func (o *observer) forget(w *waitingPod) {
	w.hasTurn = false
	o.preemptions.renominate(w, "")
	o.release(w)
	delete(o.waiting, w.pod.UID)
	o.unexplained.Delete(w.pod.UID)
	o.records.Left(w.pod)
}
