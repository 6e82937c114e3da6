package pending

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	// cycleCost is the cost of a cycle in addition to the nodes that it filters.
	cycleCost = 50
	// victimSearchCost is the cost of searching one node for victims.
	victimSearchCost = 5
	// firstVictimBatchSize nodes are searched before the others. If preemption helps, it usually helps on any node.
	firstVictimBatchSize = 20
	// exemptClassCount is how many of the largest equivalence classes are replayed even with the budget exhausted.
	exemptClassCount = 30
)

// equivalenceClass is the state of equivalent pods. Once one is unschedulable, so are those after it in the queue.
type equivalenceClass struct {
	selectedCount int
	// isExempt allows one attempt after the budget is exhausted.
	isExempt bool
	// failure is the result of the first pod that got no node, or nil.
	failure *podResult
	// feasibleNodes are from the last ranking, the best first. A cycle on one of them is much cheaper than on all nodes.
	feasibleNodes []schema.RankedNode
}

// queue schedules pods in order. A pod that fits stays on its node, so later pods compete for the remaining resources.
type queue struct {
	cluster  *sandbox.Sandbox
	now      time.Time
	pods     []*v1.Pod
	selected sets.Set[*v1.Pod]
	classes  map[*v1.Pod]*equivalenceClass
	// awaitedClasses has the StorageClass of a volume that the real scheduler has requested for a selected pod.
	awaitedClasses map[*v1.Pod]string
	// minPriorities stays valid, since a pod that is scheduled has no lower priority than the pods after it.
	minPriorities []nodePriority
	// The selected pods have their own budget, so that the pods ahead of them cannot exhaust it.
	selectedBudget, otherBudget budget
}

// nodePriority is the lowest priority among the pods of a node.
type nodePriority struct {
	node     string
	priority int32
}

type budget struct{ remaining, skippedPods int }

func newQueue(cluster *sandbox.Sandbox, all, selected []*v1.Pod, options Options) *queue {
	cost := cmp.Or(options.CostBudget, defaultCostBudget)
	q := &queue{
		cluster: cluster, now: options.Now, pods: all[:slices.Index(all, selected[len(selected)-1])+1],
		selected: sets.New(selected...), classes: map[*v1.Pod]*equivalenceClass{},
		selectedBudget: budget{remaining: cost}, otherBudget: budget{remaining: cost / 4}, awaitedClasses: findAwaitedClasses(cluster, selected),
	}
	for _, node := range cluster.Nodes() {
		lowest := nodePriority{node.Node().Name, math.MaxInt32}
		for _, pod := range node.GetPods() {
			lowest.priority = min(lowest.priority, corev1helpers.PodPriority(pod.GetPod()))
		}
		q.minPriorities = append(q.minPriorities, lowest)
	}
	var classes []*equivalenceClass
	for _, pods := range kube.GroupBy(q.pods, NewEquivalence(cluster, all).GetKey) {
		class := &equivalenceClass{}
		classes = append(classes, class)
		for _, pod := range pods {
			q.classes[pod] = class
			if q.selected.Has(pod) {
				class.selectedCount++
			}
		}
	}
	slices.SortStableFunc(classes, func(a, b *equivalenceClass) int { return b.selectedCount - a.selectedCount })
	for _, class := range classes[:min(len(classes), exemptClassCount)] {
		class.isExempt = class.selectedCount > 1
	}
	return q
}

// findAwaitedClasses must run before any of pods is scheduled, since that binds their PVCs.
func findAwaitedClasses(cluster *sandbox.Sandbox, pods []*v1.Pod) map[*v1.Pod]string {
	classes := map[*v1.Pod]string{}
	for _, pod := range pods {
		// A provisioner that fails removes the selected node from the PVC, and the binding then fails at PreBind.
		rejection := kube.FindRejection(pod)
		hasPreBindFailed := rejection != nil && strings.Contains(rejection.Message, `PreBind plugin "`+names.VolumeBinding)
		for _, name := range kube.GetPVCNames(pod) {
			pvc, found := sandbox.Get[*v1.PersistentVolumeClaim](cluster, pod.Namespace, name)
			if found && pvc.Spec.VolumeName == "" && (hasPreBindFailed || kube.GetSelectedNode(pvc) != "") {
				classes[pod] = volume.GetPersistentVolumeClaimClass(pvc)
			}
		}
	}
	return classes
}

func (q *queue) run() (results map[*v1.Pod]podResult, err error) {
	results = map[*v1.Pod]podResult{}
	for _, pod := range q.pods {
		if results[pod], err = q.schedulePod(pod); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// schedulePod runs a cycle on all nodes only if the result does not follow from that of an equivalent pod.
func (q *queue) schedulePod(pod *v1.Pod) (podResult, error) {
	if pod.DeletionTimestamp != nil || !q.cluster.Serves(pod.Spec.SchedulerName) {
		return getReportedResult(pod), nil
	}
	if current, _ := sandbox.Get[*v1.Pod](q.cluster, pod.Namespace, pod.Name); current.Spec.NodeName != "" {
		return q.newFitResult(pod, current.Spec.NodeName), nil // It was scheduled with its PodGroup.
	}
	class := q.classes[pod]
	if class.failure != nil {
		return *class.failure, nil
	}
	budget := &q.otherBudget
	if q.selected.Has(pod) {
		budget = &q.selectedBudget
	}
	if budget.remaining <= 0 && !class.isExempt {
		budget.skippedPods++
		result := getReportedResult(pod)
		result.isSkipped = true
		return result, nil
	}
	class.isExempt = false
	if len(class.feasibleNodes) > 0 {
		budget.remaining -= cycleCost
		outcome, err := q.cluster.Place(pod.Namespace, pod.Name, class.feasibleNodes[0].Node)
		class.feasibleNodes = class.feasibleNodes[1:]
		if err != nil || outcome.Node != "" {
			return q.newFitResult(pod, outcome.Node), err
		}
	}
	return q.runFullCycle(pod, class, budget)
}

// canDeferPreemption reports whether the search for victims can run separately from the rest of pod's cycle.
func canDeferPreemption(pod *v1.Pod) bool {
	return pod.Status.NominatedNodeName == "" && hook.PodGroupOf(pod) == ""
}

func (q *queue) runFullCycle(pod *v1.Pod, class *equivalenceClass, budget *budget) (podResult, error) {
	attempt, err := q.cluster.DryRun(pod, sandbox.DryRunOptions{SkipPreemption: canDeferPreemption(pod)})
	if err != nil {
		return podResult{}, err
	}
	c := attempt.Cycle
	if c == nil {
		class.failure = new(newReplayedResult(report.GroupGated, cause.Cause{Kind: cause.PreEnqueueRejected, Name: attempt.HeldBy}, attempt.Message))
		if len(pod.Spec.SchedulingGates) > 0 {
			class.failure = new(newReplayedResult(report.GroupGated, getGateCause(pod), ""))
		}
		return *class.failure, nil
	}
	budget.remaining -= cycleCost + c.Nodes.Evaluated
	if attempt.Node == "" && canDeferPreemption(pod) {
		if attempt.Outcome, err = q.findVictims(pod, budget); err != nil {
			return podResult{}, err
		}
	}
	switch {
	case attempt.Node != "" && !canDeferPreemption(pod):
		outcome, err := q.cluster.Place(pod.Namespace, pod.Name) // A PodGroup needs all nodes.
		return q.newFitResult(pod, outcome.Node), err
	case attempt.Node != "":
		ranked := c.Ranked()
		class.feasibleNodes = ranked[min(1, len(ranked)):]
		_, err := q.cluster.Place(pod.Namespace, pod.Name, attempt.Node)
		return q.newFitResult(pod, attempt.Node), err
	case c.Preemption != nil && c.Preemption.Outcome == schema.PreemptionWaiting:
		return newReplayedResult(report.GroupPreempting, cause.Cause{Kind: cause.AwaitingVictims}, c.Summary), nil
	case attempt.Nominated != "":
		// The victims are deleted, so that the next pod cannot preempt them too.
		for _, victim := range attempt.Victims {
			q.cluster.Delete(victim)
		}
		_, err := q.cluster.Place(pod.Namespace, pod.Name, attempt.Nominated)
		summary := fmt.Sprintf("It fits on %s, for one, without %s there.", attempt.Nominated, narrate.Count(len(attempt.Victims), "pod"))
		return newReplayedResult(report.GroupPreempting, cause.Cause{Kind: cause.CanPreempt}, summary), err
	}
	class.failure = new(newReplayedResult(report.GroupUnschedulable, cause.GetForCycle(c, q.cluster), c.Summary))
	return *class.failure, nil
}

// findVictims runs a cycle on the nodes that have pods of lower priority than pod. It returns the zero Outcome if no
// node is nominated.
func (q *queue) findVictims(pod *v1.Pod, budget *budget) (sandbox.Outcome, error) {
	var nodes []string
	for _, lowest := range q.minPriorities {
		if lowest.priority < corev1helpers.PodPriority(pod) {
			nodes = append(nodes, lowest.node)
		}
	}
	split := min(len(nodes), firstVictimBatchSize)
	for _, batch := range [][]string{nodes[:split], nodes[split:]} {
		if len(batch) == 0 {
			continue
		}
		budget.remaining -= cycleCost + victimSearchCost*len(batch)
		if outcome, err := q.cluster.Place(pod.Namespace, pod.Name, batch...); err != nil || outcome.Nominated != "" {
			return outcome, err
		}
	}
	return sandbox.Outcome{}, nil
}

func newReplayedResult(state report.GroupState, podCause cause.Cause, summary string) podResult {
	return podResult{state: state, source: report.Replayed, cause: podCause, summary: summary}
}

func (q *queue) newFitResult(pod *v1.Pod, node string) podResult {
	summary := "It fits on " + node + "."
	rejection := kube.FindRejection(pod)
	switch class, awaitsVolume := q.awaitedClasses[pod]; {
	case awaitsVolume:
		return newReplayedResult(report.GroupFits, cause.Cause{Kind: cause.AwaitingVolume, Name: class}, summary)
	case rejection != nil && rejection.Reason == v1.PodReasonUnschedulable && pod.Status.NominatedNodeName != "":
		return newReplayedResult(report.GroupFits, cause.Cause{Kind: cause.AwaitingRetry}, summary)
	case !q.now.IsZero() && kube.IsConditionOverdue(pod, q.now):
		return newReplayedResult(report.GroupUnreported, cause.Cause{Kind: cause.FitsUnreported, Name: pod.Spec.SchedulerName}, summary)
	}
	return newReplayedResult(report.GroupFits, cause.Cause{Kind: cause.Fits}, summary)
}

func (q *queue) formatTruncations() (sentences []string) {
	if count := q.selectedBudget.skippedPods; count > 0 {
		sentences = append(sentences, fmt.Sprintf("The replay stopped short of %s, which are grouped by their own conditions. Ask about a namespace, a workload or a pod.", narrate.Count(count, "pod")))
	}
	if count := q.otherBudget.skippedPods; count > 0 {
		sentences = append(sentences, fmt.Sprintf("The replay left out %s ahead in the queue, which may take room first.", narrate.Count(count, "other Pending pod")))
	}
	return sentences
}
