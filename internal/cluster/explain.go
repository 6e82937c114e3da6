package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Explanation is the result of a dry run of one pod, recorded at level full.
type Explanation struct {
	sandbox.Result
	// Pod is the cluster's object, and is read-only.
	Pod *v1.Pod
	// AsIfNew is true if Pod has a node or is terminal, and was scheduled as if it had just been created.
	AsIfNew bool
	// Caveats are specific to Pod. They add to those of Cluster.Assumed.
	Caveats []string
	// Check is zero unless Pod is Pending and has a PodScheduled condition.
	Check report.Check
}

// NotCoveredError is the error for a pod whose scheduler a replay cannot model.
type NotCoveredError struct{ SchedulerName string }

func (e *NotCoveredError) Error() string {
	return fmt.Sprintf("the pod is for the scheduler %q, which is not known to be a profile of kube-scheduler", e.SchedulerName)
}

// Explain does a dry run of the pod namespace/name, with the other Pending pods of its PodGroup. The record has the
// evidence for node or, if that is empty, for the pod's own node. The sandbox is left unchanged.
func (c *Cluster) Explain(ctx context.Context, namespace, name, node string) (Explanation, error) {
	pod, err := c.GetFullPod(ctx, namespace, name)
	if err != nil {
		return Explanation{}, err
	}
	coverage := c.GetCoverage(pod.Spec.SchedulerName)
	if !coverage.Covered {
		return Explanation{}, &NotCoveredError{pod.Spec.SchedulerName}
	}
	if node == "" {
		node = pod.Spec.NodeName
	} else if _, found := c.Node(node); !found {
		return Explanation{}, fmt.Errorf("there is no node %q", node)
	}

	e := Explanation{Pod: pod, AsIfNew: pod.Spec.NodeName != "" || kube.IsTerminal(pod)}
	if e.Result, err = c.DryRun(pod, sandbox.DryRunOptions{FocusNode: node}); err != nil {
		return Explanation{}, err
	}
	if e.Cycle != nil {
		e.Cycle.Queue = schema.Queue{} // The sandbox's queue times do not apply to the real scheduler.
	}
	if e.Hold != nil && e.Hold.Plugin == names.SchedulingGates {
		e.Hold.Since = pod.CreationTimestamp.Time // No gate can be added later.
	}
	if coverage.Caveat != "" {
		e.Caveats = append(e.Caveats, coverage.Caveat)
	}
	if hook.PodGroupOf(pod) != "" && len(c.Assumed.Omitted.APIs) > 0 {
		e.Caveats = append(e.Caveats, "The pod is in a group whose rules may not all have been applied, so it may wait although it fits.")
	}
	if !e.AsIfNew {
		e.Check = CompareWithCondition(pod, e.Outcome)
	}
	return e, nil
}

// Coverage is whether a replay can model the scheduler of some name.
type Coverage struct {
	Covered bool
	// Caveat is set for a profile of kube-scheduler that the default profile replaces.
	Caveat string
}

// GetCoverage returns the zero Coverage if schedulerName belongs to another binary, to a configuration that was not
// given, or to no scheduler.
func (c *Cluster) GetCoverage(schedulerName string) Coverage {
	if !c.Serves(schedulerName) {
		return Coverage{}
	}
	if slices.Contains(c.Assumed.Profiles, schedulerName) {
		return Coverage{Covered: true}
	}
	traced := fmt.Sprintf("The profile %s could not be read, so the default stood in for it.", schedulerName)
	return Coverage{Covered: true, Caveat: cmp.Or(wellKnownProfiles[schedulerName], traced)}
}

// CompareWithCondition compares replayed with the PodScheduled condition of pod. It returns the zero Check if no
// scheduler has set that condition.
func CompareWithCondition(pod *v1.Pod, replayed sandbox.Outcome) report.Check {
	condition := kube.FindCondition(pod, v1.PodScheduled, v1.ConditionFalse)
	isGated := kube.FindRejection(pod) == nil
	if condition == nil || isGated && replayed.HeldBy != names.SchedulingGates {
		return report.Check{}
	}
	check := report.Check{Agreement: report.Differs, Reported: condition.Message, Replayed: replayed.Message}
	if isGated || replayed.Node == "" && check.Reported == check.Replayed {
		check.Agreement = report.Equal
		return check
	}
	actual, isActualParsed := kube.ParseFitError(check.Reported)
	simulated, isSimulatedParsed := kube.ParseFitError(check.Replayed)
	if !isActualParsed || !isSimulatedParsed {
		return check
	}
	actual, simulated = actual.OmitTaintNames(), simulated.OmitTaintNames()
	check.Nodes = report.NodeCounts{Reported: actual.NodeCount, Replayed: simulated.NodeCount}
	for _, reason := range sets.List(sets.KeySet(actual.Reasons).Union(sets.KeySet(simulated.Reasons))) {
		if actual.Reasons[reason] != simulated.Reasons[reason] {
			check.Reasons = append(check.Reasons, report.ReasonCounts{Reason: reason, Reported: actual.Reasons[reason], Replayed: simulated.Reasons[reason]})
		}
	}
	if len(check.Reasons) == 0 && actual.NodeCount == simulated.NodeCount {
		check.Agreement = report.SameRejections
	}
	return check
}
