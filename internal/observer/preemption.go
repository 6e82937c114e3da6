package observer

import (
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// A victim's condition does not name its preemptor. That is the pod of higher priority that is nominated for the
// victim's node, and either may show first.

// maxUntied is how long a victim waits for a nomination.
const maxUntied = 10 * time.Second

const ambiguousCaveat = "Other pods were nominated for the node too, so the preemptor is only the likeliest"

type victim struct {
	pod  *v1.Pod
	seen time.Time
}

type preemptions struct {
	// nominated has each node's nominated pods, the newest last.
	nominated map[string][]*waitingPod
	// untied has each node's victims that showed before a nomination.
	untied map[string][]victim
	// told are the victims that have been dealt with, until they are gone.
	told sets.Set[types.UID]
}

func newPreemptions() preemptions {
	return preemptions{nominated: map[string][]*waitingPod{}, untied: map[string][]victim{}, told: sets.New[types.UID]()}
}

// renominate takes the empty node for none.
func (p preemptions) renominate(w *waitingPod, node string) {
	if w.nominatedFor == node {
		return
	}
	removeFrom(p.nominated, w.nominatedFor, func(other *waitingPod) bool { return other == w })
	w.nominatedFor = node
	if node != "" {
		p.nominated[node] = append(p.nominated[node], w)
	}
}

// rivals are the nominated pods that could have preempted a victim.
func (p preemptions) rivals(victim *v1.Pod) (pods []*waitingPod) {
	for _, w := range p.nominated[victim.Spec.NodeName] {
		if w.reserved == nil && w.nomination.Preemptor != nil && couldPreempt(w.pod, victim) {
			pods = append(pods, w)
		}
	}
	return pods
}

func couldPreempt(pod, victim *v1.Pod) bool {
	return corev1helpers.PodPriority(pod) > corev1helpers.PodPriority(victim)
}

// isNewVictim is true of a pod that one of the observed schedulers has marked, from when it is being deleted.
func (o *observer) isNewVictim(c *change) bool {
	pod := c.object.(*v1.Pod)
	if pod.Spec.NodeName == "" || pod.DeletionTimestamp == nil && !c.isGone() || o.preemptions.told.Has(pod.UID) {
		return false
	}
	_, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget)
	if condition == nil || condition.Status != v1.ConditionTrue || condition.Reason != v1.PodReasonPreemptionByScheduler {
		return false
	}
	schedulerName, _, _ := strings.Cut(condition.Message, ": ")
	return o.schedulerNames.Has(schedulerName)
}

// noteVictim ties a victim to a pod that is nominated already, unless another nomination is about to show.
func (o *observer) noteVictim(c *change, pod *v1.Pod) {
	if !o.isNewVictim(c) {
		return
	}
	o.preemptions.told.Insert(pod.UID)
	if reason := o.backlog.reasonToSkip(c); reason != "" {
		if c.feed.listed {
			preempted.skipped(reason)
		}
		return
	}
	node := pod.Spec.NodeName
	v := victim{pod: pod, seen: c.seen}
	rivals := o.preemptions.rivals(pod)
	if len(rivals) == 0 || slices.ContainsFunc(c.following(), func(later *change) bool { return o.nominates(later, node) }) {
		o.preemptions.untied[node] = append(o.preemptions.untied[node], v)
		return
	}
	o.tellVictims([]victim{v}, rivals[len(rivals)-1])
}

// nominates says that a change gives a pod that failed a new nomination for the node.
func (o *observer) nominates(c *change, node string) bool {
	pod := c.object.(*v1.Pod)
	w := o.waiting[pod.UID]
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName == node && hasFailed(pod) && (w == nil || w.nominatedFor != node)
}

// findVictims returns those of a pod that has just been nominated: the ones that showed before, and the ones that
// are about to.
func (o *observer) findVictims(c *change, w *waitingPod, pod *v1.Pod) (victims []victim) {
	node := pod.Status.NominatedNodeName
	if node == "" {
		return nil
	}
	removeFrom(o.preemptions.untied, node, func(v victim) bool {
		if couldPreempt(pod, v.pod) {
			victims = append(victims, v)
		}
		return couldPreempt(pod, v.pod)
	})
	for _, later := range c.following() {
		other := later.object.(*v1.Pod)
		if other.UID != w.pod.UID && o.nominates(later, node) {
			break
		}
		if other.Spec.NodeName == node && couldPreempt(pod, other) && o.isNewVictim(later) {
			o.preemptions.told.Insert(other.UID)
			victims = append(victims, victim{pod: other, seen: later.seen})
		}
	}
	return victims
}

// tellVictims takes nil if the preemptor is not known.
func (o *observer) tellVictims(victims []victim, preemptor *waitingPod) {
	for _, v := range victims {
		var by recorder.Nomination
		caveat := ""
		if preemptor != nil {
			by = preemptor.nomination
			if slices.ContainsFunc(o.preemptions.rivals(v.pod), func(rival *waitingPod) bool { return rival != preemptor }) {
				caveat = ambiguousCaveat
			}
		}
		if o.records.ObserveEviction(v.pod, by, caveat, v.seen) {
			preempted.explained(schema.NotCompared)
		} else {
			preempted.skipped(notSampled)
		}
	}
}

// giveUpOnPreemptors takes the time up to which changes have been handled.
func (o *observer) giveUpOnPreemptors(reached time.Time) {
	for node := range o.preemptions.untied {
		removeFrom(o.preemptions.untied, node, func(v victim) bool {
			if reached.Sub(v.seen) < maxUntied {
				return false
			}
			o.tellVictims([]victim{v}, nil)
			return true
		})
	}
}
