package nodeuse

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/diagnose/placement"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	// maxReplayedWorkloads bounds the dry runs for each of a node's own, the Pending and the recent pods.
	maxReplayedWorkloads = 12
	// recentPodCount is how many of the cluster's newest pods are recent.
	recentPodCount = 100
)

// Analyzer finds why pods are, or are not, on Node.
type Analyzer struct {
	Node *v1.Node
	// Sandbox may be nil for ExplainSelection, which then uses only traces.
	Sandbox   *sandbox.Sandbox
	GetTraces func([]*v1.Pod) map[types.UID]*schema.Trace
}

// reasonKey is a report.NodeReason without its pods.
type reasonKey struct {
	cause  cause.Cause
	source report.Source
	// isInfeasibleNow is true for a pod on the node that cause would now reject.
	isInfeasibleNow bool
	// isLowPriority sorts the reason last, because it says little about the node.
	isLowPriority bool
}

var notAnalyzed = reasonKey{cause: cause.Cause{Kind: cause.NotAnalyzed}, isLowPriority: true}

// podsWithReason is some pods of one workload.
type podsWithReason struct {
	key  reasonKey
	pods []*v1.Pod
}

// mergeReasons merges the items that have equal keys, and returns the reason with the most pods first.
func mergeReasons(items []podsWithReason) []report.NodeReason {
	byPriority := map[bool][]report.NodeReason{}
	for _, group := range kube.GroupBy(items, func(item podsWithReason) reasonKey { return item.key }) {
		var pods []*v1.Pod
		for _, item := range group {
			pods = append(pods, item.pods...)
		}
		key := group[0].key
		reason := report.NodeReason{
			Text: key.cause.String(), Kind: key.cause.GetPrimaryKind(), Source: key.source,
			Pending: pods[0].Spec.NodeName == "", Count: len(pods), Workloads: kube.GroupByWorkload(pods),
		}
		if key.isInfeasibleNow {
			reason.Text = "would not be let on now: " + reason.Text
		}
		if slices.Contains([]cause.Kind{cause.BestScore, cause.FavoredButNotBest, cause.LowerScore}, key.cause.Kind) {
			reason.Plugin = key.cause.Name
		}
		byPriority[key.isLowPriority] = append(byPriority[key.isLowPriority], reason)
	}
	for _, reasons := range byPriority {
		slices.SortStableFunc(reasons, func(a, b report.NodeReason) int { return b.Count - a.Count })
	}
	return append(byPriority[false], byPriority[true]...)
}

// ExplainSelection returns why the pods of consumers are on the node: from a pod's trace, or else from a dry run.
func (a Analyzer) ExplainSelection(consumers []report.Consumer, traces map[types.UID]*schema.Trace) ([]report.NodeReason, error) {
	var items []podsWithReason
	dryRunCount := 0
	for _, consumer := range consumers {
		var untraced []*v1.Pod
		for _, pod := range consumer.Pods {
			key := reasonKey{source: report.Reported}
			switch last := getLastCycle(traces[pod.UID]); {
			case kube.IsPerNodePod(pod):
				key.cause.Kind, key.isLowPriority = cause.PerNodePod, true
			case kube.WasCreatedWithNodeName(pod):
				key.cause.Kind = cause.NodeNameSet
			case last.SelectedNode == a.Node.Name:
				key = reasonKey{cause: getSelectionCause(last), source: report.Recorded}
			default:
				untraced = append(untraced, pod)
				continue
			}
			items = append(items, podsWithReason{key, []*v1.Pod{pod}})
		}
		if len(untraced) == 0 {
			continue
		}
		key := notAnalyzed
		if a.Sandbox != nil && dryRunCount < maxReplayedWorkloads {
			dryRunCount++
			c, err := a.dryRun(untraced[0])
			if err != nil {
				return nil, err
			}
			key = a.getReplayedSelection(c)
		}
		items = append(items, podsWithReason{key, untraced})
	}
	return mergeReasons(items), nil
}

// getLastCycle returns an empty Cycle if trace is nil or has none.
func getLastCycle(trace *schema.Trace) *schema.Cycle {
	if trace == nil || len(trace.Cycles) == 0 {
		return &schema.Cycle{}
	}
	return &trace.Cycles[len(trace.Cycles)-1]
}

// getSelectionCause returns what decided c, an attempt that selected a node.
func getSelectionCause(c *schema.Cycle) cause.Cause {
	switch d := c.Decision; {
	case c.Path == schema.OnlyFeasible:
		return cause.Cause{Kind: cause.OnlyFeasibleNode}
	case c.Path == schema.Nominated:
		return cause.Cause{Kind: cause.NominatedNode}
	case d == nil || d.DecidedBy == "":
		return cause.Cause{Kind: cause.FirstFeasibleNode}
	case d.DecidedBy == schema.Tie:
		return cause.Cause{Kind: cause.TiedScore}
	}
	return cause.Cause{Kind: cause.BestScore, Name: c.Decision.DecidedBy}
}

// occupancyPlugins score by the pods that a node has now, which says nothing about the time before those were bound.
var occupancyPlugins = []string{names.NodeResourcesBalancedAllocation, names.PodTopologySpread}

// getReplayedSelection takes the dry run of a pod that is on the node.
func (a Analyzer) getReplayedSelection(c *schema.Cycle) reasonKey {
	if c == nil {
		return reasonKey{cause: cause.Cause{Kind: cause.OtherScheduler}, source: report.Reported}
	}
	key := reasonKey{cause: cause.Cause{Kind: cause.NoLongerBest}, source: report.Replayed}
	switch own, best, isBest := a.findScores(c); {
	case isBest:
		key.cause = getSelectionCause(c)
	case own == nil:
		key.cause, key.isInfeasibleNow = cause.GetForNode(c, a.Node.Name), true
	default:
		// A node's total score falls as it fills, but the plugin that attracted the pods may still favor it.
		if plugin := placement.FindLeadingPlugin(*own, *best); plugin != "" && !slices.Contains(occupancyPlugins, plugin) {
			key.cause = cause.Cause{Kind: cause.FavoredButNotBest, Name: plugin}
		}
	}
	return key
}

// ExplainSkips returns why the cluster's Pending pods, and then its newest scheduled pods, are not on the node.
// getFullPod returns the unstripped form of a pod.
func (a Analyzer) ExplainSkips(ctx context.Context, getFullPod func(ctx context.Context, namespace, name string) (*v1.Pod, error)) (reasons []report.NodeReason, err error) {
	isIrrelevant := func(pod *v1.Pod) bool { return kube.IsPerNodePod(pod) || pod.DeletionTimestamp != nil }
	recent := slices.DeleteFunc(sandbox.List[*v1.Pod](a.Sandbox), func(pod *v1.Pod) bool {
		return pod.Spec.NodeName == "" || pod.Spec.NodeName == a.Node.Name || isIrrelevant(pod)
	})
	slices.SortFunc(recent, func(a, b *v1.Pod) int {
		return cmp.Or(kube.CompareCreationTime(b, a), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	for _, pods := range [][]*v1.Pod{slices.DeleteFunc(a.Sandbox.Pending(), isIrrelevant), recent[:min(len(recent), recentPodCount)]} {
		var items []podsWithReason
		var examples []*v1.Pod
		for _, workload := range kube.GroupByWorkload(pods) {
			items = append(items, podsWithReason{notAnalyzed, workload.Pods})
			examples = append(examples, workload.Pods[0])
		}
		examples = examples[:min(len(examples), maxReplayedWorkloads)]
		traces := a.GetTraces(examples)
		for i, pod := range examples {
			if pod, err = getFullPod(ctx, pod.Namespace, pod.Name); err == nil {
				items[i].key, err = a.explainSkip(pod, traces[pod.UID])
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
		reasons = append(reasons, mergeReasons(items)...)
	}
	return reasons, nil
}

func (a Analyzer) explainSkip(pod *v1.Pod, trace *schema.Trace) (reasonKey, error) {
	c, err := a.dryRun(pod)
	if err != nil || c == nil {
		return reasonKey{cause: cause.Cause{Kind: cause.GatedOrOtherScheduler}, source: report.Reported, isLowPriority: true}, err
	}
	key := reasonKey{source: report.Replayed}
	switch own, best, isBest := a.findScores(c); {
	case isBest:
		key.cause = a.getSelectableCause(pod, trace)
	case own != nil:
		key.cause = cause.Cause{Kind: cause.LowerScore, Name: placement.FindLeadingPlugin(*best, *own)}
	default:
		selectsNode, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(a.Node)
		key.cause, key.isLowPriority = cause.GetForNode(c, a.Node.Name), !selectsNode
	}
	return key, nil
}

// getSelectableCause returns why pod, whose dry run can select the node, is not on it. trace may be nil.
func (a Analyzer) getSelectableCause(pod *v1.Pod, trace *schema.Trace) cause.Cause {
	if pod.Spec.NodeName == "" {
		return cause.Cause{Kind: cause.Selectable}
	}
	for _, rejection := range getLastCycle(trace).Rejections {
		if slices.Contains(rejection.Nodes, a.Node.Name) {
			return cause.Cause{Kind: cause.SelectableButWasRejected, Detail: rejection.Reason}
		}
	}
	if a.Node.CreationTimestamp.After(pod.CreationTimestamp.Time) {
		return cause.Cause{Kind: cause.SelectableButOlder}
	}
	return cause.Cause{Kind: cause.SelectableButBound}
}

// dryRun returns nil if pod, which must be unstripped, is gated or belongs to another scheduler.
func (a Analyzer) dryRun(pod *v1.Pod) (*schema.Cycle, error) {
	if !a.Sandbox.Serves(pod.Spec.SchedulerName) {
		return nil, nil
	}
	result, err := a.Sandbox.DryRun(pod, sandbox.DryRunOptions{FocusNode: a.Node.Name})
	return result.Cycle, err
}

// findScores returns the scores in c of the node and of rank 1, or nil if the node was not scored. isBest is true if
// the node was selected, or tied with the selected node.
func (a Analyzer) findScores(c *schema.Cycle) (own, best *schema.RankedNode, isBest bool) {
	ranked := c.Ranked()
	if index := slices.IndexFunc(ranked, func(node schema.RankedNode) bool { return node.Node == a.Node.Name }); index >= 0 {
		own, best = &ranked[index], &ranked[0]
	}
	return own, best, c.SelectedNode == a.Node.Name || own != nil && own.Score == best.Score
}
