package simulate

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/cluster"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// maxExactWork bounds the product of attempts and nodes up to which every pod is scored on every node.
const maxExactWork = 50_000

// Victim is a pod that was preempted.
type Victim struct {
	// Pod and Preemptor are as they were before the preemption.
	Pod, Preemptor *v1.Pod
	// BoundCount is the number of pods that the simulation had bound by then.
	BoundCount int
}

// schedulerState replaces the scheduler's queue, whose backoffs depend on time. A rejected pod is retried after an
// event that can help it, and only on the nodes that the event concerns.
type schedulerState struct {
	// queued has the pods that get a first attempt on all nodes. Other Pending pods count as rejected at the start.
	queued sets.Set[types.UID]
	// rejections has the last of each class.
	rejections map[podClass]eventCounts
	// freedNodes has a node for each pod that left it, and "" for each change that can help on any node.
	freedNodes      []string
	boundCount      int
	claimEventCount int
	attemptCount    int
	hasNewEvents    bool
	// series is by the pods' node selection.
	series  map[string]*sandbox.Series
	victims []Victim
	// last are tried after other pods of their priority.
	last sets.Set[types.UID]
	// samplesScores ignores maxExactWork.
	samplesScores bool
	// runsAlone keeps events from the controllers and the stubs.
	runsAlone bool
}

// eventCounts are the lengths of the scheduler's event history at some time.
type eventCounts struct{ freed, bound, claims int }

// podClass is equal for pods that the filters cannot tell apart.
type podClass struct {
	uid      types.UID
	revision string
	isQueued bool
}

func newSchedulerState() schedulerState {
	return schedulerState{queued: sets.New[types.UID](), last: sets.New[types.UID](), rejections: map[podClass]eventCounts{}, series: map[string]*sandbox.Series{}}
}

// Victims returns the pods that were preempted, in order.
func (s *Simulation) Victims() []Victim { return s.scheduler.victims }

// CountAttempts returns the number of scheduling cycles that convergence has run.
func (s *Simulation) CountAttempts() int { return s.scheduler.attemptCount }

// SampleScores has even a few pods scored on only some nodes of a large cluster, until the running Try ends.
func (s *Simulation) SampleScores() { s.scheduler.samplesScores = true }

// ScheduleLast has pods tried after the other Pending pods of their priority, until the running Try ends.
func (s *Simulation) ScheduleLast(pods []*v1.Pod) {
	for _, pod := range pods {
		s.scheduler.last.Insert(pod.UID)
	}
}

// Requeue gives pod, which was Pending before the simulation, an attempt on all nodes in the next Converge.
func (s *Simulation) Requeue(pod *v1.Pod) { s.scheduler.queued.Insert(pod.UID) }

// Reschedule unbinds pods and schedules them again. No controller runs, then or later, so the pods keep their identity.
func (s *Simulation) Reschedule(ctx context.Context, pods []*v1.Pod) error {
	s.scheduler.runsAlone = true
	for _, pod := range pods {
		s.cluster.Unbind(pod)
		s.Requeue(pod)
	}
	return s.Converge(ctx)
}

// Schedule runs one cycle for a Pending pod, on nodes if any are given, and preempts nothing.
func (s *Simulation) Schedule(pod *v1.Pod, nodes ...string) (sandbox.Outcome, error) {
	return s.observe(func() (sandbox.Outcome, error) { return s.cluster.Place(pod.Namespace, pod.Name, nodes...) })
}

// observe turns the changes of a scheduling cycle into events.
func (s *Simulation) observe(schedule func() (sandbox.Outcome, error)) (sandbox.Outcome, error) {
	s.isObserving = true
	defer func() { s.isObserving = false }()
	return schedule()
}

func (s *Simulation) notifyScheduler(e event) {
	q := &s.scheduler
	before, _ := e.before.(*v1.Pod)
	switch after, _ := e.after.(*v1.Pod); {
	case before == nil && after == nil:
		q.recordObjectChange(e)
	case after != nil && after.Spec.NodeName == "":
		if before == nil || before.Generation != after.Generation || len(before.Status.ResourceClaimStatuses) != len(after.Status.ResourceClaimStatuses) {
			q.queued.Insert(after.UID)
			delete(q.rejections, q.classify(after))
		}
	case before != nil && !kube.IsTerminal(before) && (after == nil || kube.IsTerminal(after)):
		if node := cmp.Or(before.Spec.NodeName, before.Status.NominatedNodeName); node != "" {
			q.recordFreed(node)
		}
	case after != nil && (before == nil || before.Spec.NodeName == ""):
		q.boundCount++
		q.hasNewEvents = true
	}
}

func (q *schedulerState) recordFreed(node string) {
	q.freedNodes = append(q.freedNodes, node)
	q.hasNewEvents = true
}

// recordObjectChange records a change to an object other than a pod, if it can make a rejected pod fit.
func (q *schedulerState) recordObjectChange(e event) {
	switch object := e.getObject().(type) {
	case *v1.Node:
		// A change to the labels or taints of a node changes the topology domains of others too.
		if before, _ := e.before.(*v1.Node); !object.Spec.Unschedulable && (before == nil || before.Spec.Unschedulable) {
			q.recordFreed(object.Name)
		} else if !object.Spec.Unschedulable {
			q.recordFreed("")
		}
	case *storagev1.CSINode:
		q.recordFreed(object.Name)
	case *resourcev1.ResourceSlice:
		q.recordFreed(ptr.Deref(object.Spec.NodeName, ""))
	case *v1.PersistentVolume, *v1.PersistentVolumeClaim, *resourcev1.ResourceClaim:
		q.claimEventCount++
		q.hasNewEvents = true
	default:
		if group := cluster.GetKind(object).Group; group == storagev1.GroupName || group == resourcev1.GroupName {
			q.recordFreed("")
		}
	}
}

func (q *schedulerState) classify(pod *v1.Pod) podClass {
	class := podClass{uid: pod.UID, isQueued: q.queued.Has(pod.UID)}
	isDistinct := hasClaims(pod) || kube.IsPerNodePod(pod) || pod.Status.NominatedNodeName != "" || pod.Spec.SchedulingGroup != nil || pod.Generation > 1
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil && !isDistinct && slices.Contains(templateKinds, ref.Kind) {
		class.uid, class.revision = ref.UID, pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	return class
}

// templateKinds create all their pods from one template.
var templateKinds = []string{"ReplicaSet", "ReplicationController", "StatefulSet", "Job"}

func hasClaims(pod *v1.Pod) bool { return len(pod.Spec.ResourceClaims)+len(kube.GetPVCNames(pod)) > 0 }

// SchedulePods gives each Pending pod that can have a new result one attempt, in the order of upstream's queue.
func (s *Simulation) SchedulePods(ctx context.Context) error {
	s.dispatchEvents()
	q := &s.scheduler
	pods := kube.SortInQueueOrder(s.cluster.Pending())
	if len(q.last) > 0 {
		slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
			return cmp.Or(cmp.Compare(corev1helpers.PodPriority(b), corev1helpers.PodPriority(a)), toInt(q.last.Has(a.UID))-toInt(q.last.Has(b.UID)))
		})
	}
	for _, series := range q.series {
		series.ForgetPreemption()
	}
	nodeCount := len(s.cluster.Nodes())
	isSampled := nodeCount > sandbox.ShortlistSize && (q.samplesScores || max(len(q.queued), q.attemptCount)*nodeCount > maxExactWork)
	for _, pod := range pods {
		if pod = s.GetCurrentPod(pod); pod == nil || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || !s.cluster.Serves(pod.Spec.SchedulerName) {
			continue
		}
		nodes, isDue := s.selectNodes(pod)
		if !isDue {
			continue
		}
		if err := cmp.Or(ctx.Err(), s.attempt(pod, nodes, isSampled)); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(q.boundCount)
		}
	}
	return nil
}

// selectNodes returns the nodes on which pod can have a new result. None with isDue means all.
func (s *Simulation) selectNodes(pod *v1.Pod) (nodes []string, isDue bool) {
	q := &s.scheduler
	class := q.classify(pod)
	last, wasRejected := q.rejections[class]
	freed := q.freedNodes[last.freed:]
	switch {
	case class.isQueued && !wasRejected, slices.Contains(freed, ""):
		return nil, true
	case class.isQueued && DependsOnOtherPods(pod):
		return nil, len(freed) > 0 || last.bound != q.boundCount || hasClaims(pod) && last.claims != q.claimEventCount
	}
	nodes = slices.DeleteFunc(sets.New(freed...).UnsortedList(), func(name string) bool { return Get[*v1.Node](s, "", name) == nil })
	return nodes, len(nodes) > 0
}

// DependsOnOtherPods reports whether pod's result on one node can change with a pod on another.
func DependsOnOtherPods(pod *v1.Pod) bool {
	affinity := cmp.Or(pod.Spec.Affinity, &v1.Affinity{})
	return hasClaims(pod) || pod.Spec.SchedulingGroup != nil ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == v1.DoNotSchedule }) ||
		affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity.PodAntiAffinity != nil && slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			func(term v1.PodAffinityTerm) bool { return term.TopologyKey != v1.LabelHostname })
}

func (s *Simulation) attempt(pod *v1.Pod, nodes []string, isSampled bool) (err error) {
	q := &s.scheduler
	q.attemptCount++
	var outcome sandbox.Outcome
	if isSampled && (nodes == nil || len(nodes) > sandbox.ShortlistSize) && !kube.IsPerNodePod(pod) {
		s.caveats.Insert(Caveat{Kind: ScoresSampled})
		outcome, err = s.observe(func() (sandbox.Outcome, error) { return s.getSeries(pod).Place(pod.Namespace, pod.Name) })
	} else {
		outcome, err = s.Schedule(pod, nodes...)
	}
	if err == nil && outcome.Node == "" && len(outcome.Victims) > 0 {
		s.preempt(pod, outcome.Victims)
		outcome, err = s.Schedule(pod, outcome.Nominated)
	}
	s.dispatchEvents()
	if outcome.Node == "" {
		q.rejections[q.classify(pod)] = eventCounts{freed: len(q.freedNodes), bound: q.boundCount, claims: q.claimEventCount}
	}
	return err
}

// getSeries shares one ranking between the pods that select and prefer the same nodes.
func (s *Simulation) getSeries(pod *v1.Pod) *sandbox.Series {
	selection := v1.PodSpec{SchedulerName: pod.Spec.SchedulerName, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		selection.Affinity = &v1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		selection.TopologySpreadConstraints = append(selection.TopologySpreadConstraints, v1.TopologySpreadConstraint{TopologyKey: constraint.TopologyKey})
	}
	key, _ := selection.Marshal() // It sorts maps, and cannot fail.
	if s.scheduler.series[string(key)] == nil {
		s.scheduler.series[string(key)] = s.cluster.NewSeries()
	}
	return s.scheduler.series[string(key)]
}

// preempt has victims terminate at once, since the nomination keeps their node for preemptor meanwhile.
func (s *Simulation) preempt(preemptor *v1.Pod, victims []*v1.Pod) {
	for _, victim := range victims {
		if victim = s.GetCurrentPod(victim); victim == nil {
			continue
		}
		if victim.DeletionTimestamp == nil {
			s.scheduler.victims = append(s.scheduler.victims, Victim{Pod: victim, Preemptor: preemptor, BoundCount: s.scheduler.boundCount})
		}
		s.disrupt(victim, v1.PodReasonPreemptionByScheduler)
		s.terminate(s.GetCurrentPod(victim))
	}
}
