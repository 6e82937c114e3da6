package observer

import (
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// The caveats of single records.
const (
	lateCaveat    = "The observer did not see this failure when it happened, and explains it from a later state."
	groupCaveat   = "The pod was tried by itself, and the scheduler tries it with its pod group."
	rewoundCaveat = "The pod's claims were bound before its node showed, and were taken as they were before that."
)

// placement is the scheduler's choice of a node, with its explanation or the reason that there is none.
type placement struct {
	node        string
	observation *recorder.Observation
	skipped     skip
}

func (o *observer) explainBinding(c *change, w *waitingPod, node string) {
	if w.reserved == nil || w.reserved.node != node {
		o.release(w)
		w.reserved = o.retracePlacement(c, w, node)
	}
	placed := w.reserved
	w.reserved = nil
	if placed.observation == nil {
		bound.skipped(placed.skipped)
		return
	}
	bound.explained(placed.observation.Placed(c.seen))
}

// retracePlacement uses the pod's version from before the change, which still has its nomination.
func (o *observer) retracePlacement(c *change, w *waitingPod, node string) *placement {
	o.unexplained.Delete(w.pod.UID)
	earlierClaims := o.claims.take(o.follower.Sandbox, w)
	if reason := o.backlog.reasonToSkip(c); reason != "" {
		return &placement{node: node, skipped: reason}
	}
	pod := w.pod
	if pod.Status.NominatedNodeName != node {
		pod = withoutNomination(pod)
	}
	seen := recorder.Sighting{At: c.seen, Node: node}
	if len(earlierClaims) > 0 {
		seen.Caveats = []string{rewoundCaveat}
	}
	retraced, reason := o.retrace(pod, seen, earlierClaims)
	return &placement{node: node, observation: retraced.Observation, skipped: reason}
}

// explainFailure takes the version of the pod that shows it.
func (o *observer) explainFailure(c *change, w *waitingPod, pod *v1.Pod) {
	w.nomination = recorder.Nomination{Preemptor: pod}
	if reason := o.backlog.reasonToSkip(c); reason != "" {
		if c.feed.listed {
			failed.skipped(reason)
		}
		o.unexplained.Insert(pod.UID)
		return
	}
	o.unexplained.Delete(pod.UID)
	victims := o.findVictims(c, w, pod)
	defer o.tellVictims(victims, w)
	o.retraceFailure(failed, w, pod, recorder.Sighting{At: c.seen}, victims)
}

// explainLate explains why a pod is Pending now.
func (o *observer) explainLate(w *waitingPod, now time.Time) {
	o.retraceFailure(stillPending, w, w.pod, recorder.Sighting{At: now, Caveats: []string{lateCaveat}}, nil)
}

func (o *observer) retraceFailure(kind outcome, w *waitingPod, failedPod *v1.Pod, seen recorder.Sighting, victims []victim) {
	var pods []*v1.Pod
	var earlier []version
	for _, v := range victims {
		pods = append(pods, v.pod)
		// The scheduler had it when it tried the pod, and it may be gone by now.
		if o.follower.Stored(v.pod) == nil {
			earlier = append(earlier, version{object: v.pod})
		}
	}
	seen.Nominated = failedPod.Status.NominatedNodeName
	retraced, reason := o.retrace(w.pod, seen, earlier)
	if reason != "" {
		kind.skipped(reason)
		return
	}
	agreement := agreementOnFailure(failedPod, retraced)
	w.nomination = retraced.Unplaced(failureOf(failedPod), agreement, pods)
	kind.explained(agreement)
}

func agreementOnFailure(pod *v1.Pod, retraced sandbox.Retraced) schema.Agreement {
	switch {
	case failureOf(pod).Reason != v1.PodReasonUnschedulable, retraced.Fits && hook.PodGroupOf(pod) != "":
		return schema.NotCompared
	case retraced.Fits:
		return schema.WouldFit
	case cluster.CompareWithCondition(pod, sandbox.Outcome{Message: retraced.Message}).Agreement == report.Differs:
		return schema.OtherReasons
	}
	return schema.SameReasons
}

// version is an object as it was, or one that did not exist yet.
type version struct {
	object sandbox.Object
	absent bool
}

// retrace runs the pod with some objects put back to earlier versions. It returns an observation, or a reason.
func (o *observer) retrace(pod *v1.Pod, seen recorder.Sighting, earlier []version) (retraced sandbox.Retraced, reason skip) {
	seen.Caveats = slices.Concat(seen.Caveats, o.caveats)
	if hook.PodGroupOf(pod) != "" {
		seen.Caveats = append(seen.Caveats, groupCaveat)
	}
	run := func() (err error) {
		for _, v := range earlier {
			if v.absent {
				o.follower.Delete(v.object)
			} else {
				o.follower.Apply(v.object.DeepCopyObject().(sandbox.Object))
			}
		}
		retraced, err = o.follower.Retrace(pod, seen)
		return err
	}
	var err error
	if len(earlier) > 0 {
		err = o.follower.Try(run)
	} else {
		err = run() // Try would also undo the move to the next sample.
	}
	switch {
	case errors.Is(err, sandbox.ErrUnknownNode):
		return retraced, unknownNode
	case err != nil:
		o.errorLog.Do(func() { klog.ErrorS(err, "An outcome could not be explained", "pod", klog.KObj(pod)) })
		return retraced, fault
	case retraced.Observation == nil:
		return retraced, notSampled
	}
	return retraced, ""
}

// explainHold needs no state but the pod's own gates, so no gap stops it.
func (o *observer) explainHold(c *change, pod *v1.Pod) {
	if plugin, status := o.follower.HeldBy(pod); plugin != "" {
		o.records.ObserveHold(pod, plugin, status, c.seen)
	}
}
