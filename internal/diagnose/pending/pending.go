// Package pending groups unscheduled pods by cause. It needs a sandbox, and no cluster.
package pending

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Options may be zero.
type Options struct {
	// Filter selects the pods to report; nil selects all. The other Pending pods still compete for resources.
	Filter func(*v1.Pod) bool
	// FindFixes returns the advice for the pods of each group. If nil, groups get none.
	FindFixes func(ctx context.Context, groups [][]*v1.Pod) ([]advice.Advice, error)
	// FindRootCause gets the first pod of each group. It may be nil.
	FindRootCause RootCauseFinder
	// Now is the time at which a missing PodScheduled condition may be overdue. Zero disables that.
	Now time.Time
	// CostBudget bounds the replay, in nodes filtered. Zero means defaultCostBudget.
	CostBudget int
}

// RootCauseFinder returns what is behind podCause, or nil.
type RootCauseFinder func(pod *v1.Pod, podCause cause.Cause) *report.RootCause

const (
	// defaultCostBudget takes a few seconds to exhaust.
	defaultCostBudget  = 400_000
	maxGroupsWithFixes = 12
	// maxGroupsWithRootCause bounds the API requests of a report.
	maxGroupsWithRootCause = 50
)

// Replay schedules the Pending pods of cluster in queue order, and then finds fixes for each group, with the pods that
// fit on their nodes. cluster must record at level full, and is left unchanged.
func Replay(ctx context.Context, cluster *sandbox.Sandbox, options Options) (result report.PendingPods, err error) {
	all := kube.SortInQueueOrder(cluster.Pending())
	selected := slices.DeleteFunc(slices.Clone(all), func(pod *v1.Pod) bool { return options.Filter != nil && !options.Filter(pod) })
	if len(selected) == 0 {
		return report.PendingPods{Groups: []report.Group{}}, nil
	}
	unavailable := findUnavailableWorkloads(cluster, selected)
	err = cluster.Try(func() error {
		q := newQueue(cluster, all, selected, options)
		results, err := q.run()
		if err != nil {
			return err
		}
		result = report.PendingPods{Groups: groupByCause(selected, results), Truncations: q.formatTruncations()}
		prioritizeUnavailable(result.Groups, unavailable)
		addRootCauses(&result, results, options.FindRootCause)
		return addFixes(ctx, &result, options)
	})
	return result, err
}

func addRootCauses(result *report.PendingPods, results map[*v1.Pod]podResult, find RootCauseFinder) {
	if find == nil {
		return
	}
	for i, group := range result.Groups[:min(len(result.Groups), maxGroupsWithRootCause)] {
		result.Groups[i].RootCause = find(group.Members[0], results[group.Members[0]].cause)
	}
	if skipped := len(result.Groups) - maxGroupsWithRootCause; skipped > 0 {
		result.Truncations = append(result.Truncations, fmt.Sprintf("No root cause was sought for the last %s: ask about one of their pods.", narrate.Count(skipped, "group")))
	}
}

func addFixes(ctx context.Context, result *report.PendingPods, options Options) error {
	var groups []*report.Group
	var members [][]*v1.Pod
	for i, group := range result.Groups {
		if group.Source == report.Replayed && (group.State == report.GroupUnschedulable || group.State == report.GroupGated) {
			groups, members = append(groups, &result.Groups[i]), append(members, group.Members)
		}
	}
	if options.FindFixes == nil || len(groups) == 0 {
		return nil
	}
	if skipped := len(groups) - maxGroupsWithFixes; skipped > 0 {
		result.Truncations = append(result.Truncations, fmt.Sprintf("No fixes were sought for the last %s: ask about one of their pods.", narrate.Count(skipped, "group")))
	}
	all, err := options.FindFixes(ctx, members[:min(len(members), maxGroupsWithFixes)])
	for i := range all {
		groups[i].Advice = groups[i].RootCause.RefineAdvice(all[i])
	}
	return err
}

// GroupWithoutReplay groups pods by their last attempt in traces, or else by their PodScheduled condition.
func GroupWithoutReplay(pods []*v1.Pod, traces map[types.UID]*schema.Trace, findRootCause RootCauseFinder) report.PendingPods {
	results := map[*v1.Pod]podResult{}
	for _, pod := range pods {
		results[pod] = getReportedResult(pod)
		trace := traces[pod.UID]
		if results[pod].state != report.GroupUnschedulable || trace == nil || len(trace.Cycles) == 0 {
			continue
		}
		last := &trace.Cycles[len(trace.Cycles)-1]
		if index := slices.IndexFunc(trace.Cycles, func(c schema.Cycle) bool { return c.Attempt == last.SameAs }); index >= 0 && last.SameAs > 0 {
			last = &trace.Cycles[index]
		}
		if last.Result != schema.Success && last.SameAs == 0 {
			results[pod] = podResult{state: report.GroupUnschedulable, source: report.Recorded, cause: cause.GetForCycle(last, nil), summary: last.Summary}
		}
	}
	result := report.PendingPods{Groups: groupByCause(kube.SortInQueueOrder(slices.Clone(pods)), results)}
	addRootCauses(&result, results, findRootCause)
	return result
}

// podResult is the diagnosis of one pod. Pods with an equal groupKey form a group.
type podResult struct {
	groupKey
	summary string
}

type groupKey struct {
	state  report.GroupState
	source report.Source
	cause  cause.Cause
	// isSkipped is true if the cost budget was exhausted before the pod was replayed.
	isSkipped bool
}

// groupByCause takes pods in queue order, and returns the largest group first.
func groupByCause(pods []*v1.Pod, results map[*v1.Pod]podResult) []report.Group {
	groups := []report.Group{} // jq cannot iterate over null.
	for _, members := range kube.GroupBy(pods, func(pod *v1.Pod) groupKey { return results[pod].groupKey }) {
		first := results[members[0]]
		group := report.Group{
			Cause: first.cause.String(), CauseKind: first.cause.GetPrimaryKind(), State: first.state, Source: first.source,
			Count: len(members), Members: members, Workloads: kube.GroupByWorkload(members),
			Since:   slices.MinFunc(members, kube.CompareCreationTime).CreationTimestamp.Time,
			Example: report.Example{Pod: kube.FormatName(members[0]), Summary: first.summary},
		}
		if first.isSkipped {
			group.Cause += " (not replayed)"
		}
		for _, pod := range members {
			group.Pods = append(group.Pods, kube.FormatName(pod))
		}
		groups = append(groups, group)
	}
	slices.SortStableFunc(groups, func(a, b report.Group) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause)) })
	return groups
}

// getReportedResult reads only the spec and the status of pod.
func getReportedResult(pod *v1.Pod) podResult {
	result := podResult{source: report.Reported}
	switch condition := kube.FindRejection(pod); {
	case pod.DeletionTimestamp != nil:
		result.state, result.cause = report.GroupDeleting, cause.Cause{Kind: cause.Deleting}
		if len(pod.Finalizers) > 0 {
			result.summary = "It waits for the finalizers " + strings.Join(pod.Finalizers, ", ") + "."
		}
	case len(pod.Spec.SchedulingGates) > 0:
		result.state, result.cause = report.GroupGated, getGateCause(pod)
	case condition == nil:
		result.state, result.cause = report.GroupUnreported, cause.Cause{Kind: cause.Unreported, Name: pod.Spec.SchedulerName}
	case pod.Status.NominatedNodeName != "":
		result.state, result.cause = report.GroupPreempting, cause.Cause{Kind: cause.AwaitingVictims}
		result.summary = "The pod is nominated for " + pod.Status.NominatedNodeName + "."
	default:
		result.state, result.summary = report.GroupUnschedulable, condition.Message
		result.cause = cause.Cause{Kind: cause.ReportedUnschedulable, Name: pod.Spec.SchedulerName, Detail: strings.TrimRight(condition.Message, ".")}
		// The node counts are omitted, since they change whenever a node is added or deleted.
		if fitError, ok := kube.ParseFitError(condition.Message); ok {
			result.cause.Detail = strings.Join(slices.Sorted(maps.Keys(fitError.Reasons)), "; ")
		}
	}
	return result
}

func getGateCause(pod *v1.Pod) cause.Cause {
	var gates []string
	for _, gate := range pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	if len(gates) == 1 {
		return cause.Cause{Kind: cause.SchedulingGate, Name: gates[0]}
	}
	slices.Sort(gates)
	return cause.Cause{Kind: cause.SchedulingGates, Name: strings.Join(gates, ", ")}
}
