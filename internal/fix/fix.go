// Package fix finds changes after which a Pending pod's workload runs.
//
// Proposers, one for each plugin, suggest steps. The search combines steps into plans, and probes each with one
// scheduling cycle. A plan that passes is turned into patches, deletions and creations, which are sent to the simulated
// control plane. It is a fix only if that converges with the workload complete, and no other workload worse off.
package fix

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/sandbox"
)

// searchTimeout bounds the search for one group of pods. Tests change it.
var searchTimeout = 5 * time.Second

// Finder leaves its simulation unchanged. The same input gives the same advice if the sandbox is Thorough.
type Finder struct {
	// Simulation must have a sandbox that makes records, at any level, and whose Pending pods are unstripped.
	Simulation *simulate.Simulation
	// Target is the cluster that the commands of the fixes name.
	Target kubectl.Target
	// Files has the manifest file of each object that what-if applied. A CronJob's run is a Job that the CronJob
	// controls. It may be nil.
	Files map[kube.Workload]string
	// DrainedNodes must not be uncordoned by a fix. It may be nil.
	DrainedNodes sets.Set[string]
}

// For returns advice for pod and its Pending siblings, given attempt, the result of its scheduling cycle. A pod that
// was scheduled, or that preemption would schedule, gets none. The search is bounded, and the only error is that of ctx.
func (f Finder) For(ctx context.Context, pod *v1.Pod, attempt sandbox.Result) (advice.Advice, error) {
	pods := []*v1.Pod{pod}
	for _, sibling := range f.listUnscheduledPods(f.Simulation.GetOwner(pod)) {
		// Interchangeable pods have one cause. Those of a DaemonSet or a StatefulSet may each have their own.
		if sibling.UID != pod.UID && (getIdentity(pod) == "" || slices.Equal(listRejectionReasons(sibling), listRejectionReasons(pod))) {
			pods = append(pods, sibling)
		}
	}
	a, _ := f.search(ctx, pods, attempt)
	return a, ctx.Err()
}

func listRejectionReasons(pod *v1.Pod) []string {
	var fitError kube.FitError
	if condition := kube.FindRejection(pod); condition != nil {
		fitError, _ = kube.ParseFitError(condition.Message)
	}
	return slices.Sorted(maps.Keys(fitError.Reasons))
}

// ForGroups returns advice for each of groups, which are Pending pods with one cause. The fixes of a group are tried
// after the first fix of each earlier group, so that no two count on the same capacity.
func (f Finder) ForGroups(ctx context.Context, groups [][]*v1.Pod) ([]advice.Advice, error) {
	all := make([]advice.Advice, len(groups))
	return all, f.Simulation.Try(func() error {
		var fixedPods []string
		var lastKind advice.Kind
		for i, group := range groups {
			pods, attempt, err := f.retryGroup(ctx, group)
			if err != nil {
				return fmt.Errorf("looking for fixes for %s: %w", kube.FormatName(group[0]), err)
			}
			var best *dryRun
			if len(pods) > 0 {
				all[i], best = f.search(ctx, pods, attempt)
			} else if len(fixedPods) > 0 {
				all[i].Fixes = []advice.Fix{{Kind: lastKind, Text: "No further change is needed.", Node: attempt.Node, Changes: []advice.Change{}, Commands: []string{}}}
			}
			for j := range all[i].Fixes {
				fix := &all[i].Fixes[j]
				if fix.After = fixedPods; len(group) > 1 {
					fix.Together = addScheduledPods(fix.Together, len(pods), len(group))
				}
			}
			if best != nil && i+1 < len(groups) {
				fixedPods, lastKind = append(slices.Clip(fixedPods), kube.FormatName(group[0])), best.plan.getKind()
				if err := best.repeat(ctx); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
}

// addScheduledPods returns counts, which are for pendingCount pods or nil, for a group of which the others have a node.
func addScheduledPods(counts *advice.Together, pendingCount, groupSize int) *advice.Together {
	if counts == nil {
		counts = &advice.Together{Placed: pendingCount}
	}
	counts.Pods, counts.Placed = groupSize, counts.Placed+groupSize-pendingCount
	return counts
}

// retryGroup returns the pods of group, or their successors, that earlier fixes have left Pending, and the attempt of
// the first. If there are none, the attempt has only the node of a pod of the first one's workload.
func (f Finder) retryGroup(ctx context.Context, group []*v1.Pod) (pods []*v1.Pod, attempt sandbox.Result, err error) {
	for _, members := range kube.GroupBy(group, func(pod *v1.Pod) simulate.Owner { return f.Simulation.GetOwner(pod) }) {
		unscheduled := f.listUnscheduledPods(f.Simulation.GetOwner(members[0]))
		for _, member := range members {
			if index := slices.IndexFunc(unscheduled, func(pod *v1.Pod) bool {
				return pod.UID == member.UID || getIdentity(pod) != "" && getIdentity(pod) == getIdentity(member)
			}); index >= 0 {
				pods = append(pods, unscheduled[index])
			}
		}
	}
	if len(pods) == 0 {
		attempt.Node = f.findNodeOf(group[0], nil)
		return nil, attempt, nil
	}
	// The caller has found that preemption does not help. A nomination and a PodGroup depend on that part of the cycle.
	attempt, err = f.Simulation.Cluster().DryRun(pods[0], sandbox.DryRunOptions{SkipPreemption: pods[0].Status.NominatedNodeName == "" && hook.PodGroupOf(pods[0]) == ""})
	if err != nil || attempt.Node == "" {
		return pods, attempt, err
	}
	for _, pod := range pods {
		f.Simulation.Requeue(pod)
	}
	if err := f.Simulation.Converge(ctx); err != nil || slices.Contains(f.listUnscheduledPods(f.Simulation.GetOwner(pods[0])), pods[0]) {
		return pods, attempt, err
	}
	return f.retryGroup(ctx, pods)
}

// search also returns the dry run of the first fix, or nil. attempt is that of pods[0].
func (f Finder) search(ctx context.Context, pods []*v1.Pod, attempt sandbox.Result) (advice.Advice, *dryRun) {
	isPreempting := attempt.Nominated != "" || attempt.Cycle != nil && attempt.Cycle.Preemption != nil && attempt.Cycle.Preemption.WaitsFor != ""
	if attempt.Node != "" || isPreempting {
		return advice.Advice{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	s := newSearch(newClusterState(ctx, f, pods[0].Namespace), pods)
	s.run(attempt)
	a := s.buildAdvice(attempt)
	if len(s.fixes) == 0 {
		return a, nil
	}
	return a, s.fixes[0]
}

func (f Finder) listUnscheduledPods(owner simulate.Owner) []*v1.Pod {
	return slices.DeleteFunc(f.Simulation.ListPods(owner), func(pod *v1.Pod) bool { return !isUnscheduled(pod) || pod.DeletionTimestamp != nil })
}

// findNodeOf returns the node of pod, or else that of a pod that stands for it, or "". The pods in earlier that had a
// node do not.
func (f Finder) findNodeOf(pod *v1.Pod, earlier []*v1.Pod) (node string) {
	bound := sets.New[types.UID]()
	for _, other := range earlier {
		if !isUnscheduled(other) {
			bound.Insert(other.UID)
		}
	}
	for _, other := range f.Simulation.ListPods(f.Simulation.GetOwner(pod)) {
		if other.UID == pod.UID {
			return other.Spec.NodeName
		} else if node == "" && !bound.Has(other.UID) && getIdentity(other) == getIdentity(pod) {
			node = other.Spec.NodeName
		}
	}
	return node
}
