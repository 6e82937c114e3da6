// Package rootcause follows a scheduling result to the object that causes it, as far as the API shows.
//
// A root cause only adds to a report. A failed request is therefore no error: the text names what was not checked.
package rootcause

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Finder has the inputs of one report. Its methods return nil if they find no root cause.
type Finder struct {
	Source cluster.Source
	// Sandbox is nil without a replay. It is left unchanged.
	Sandbox *sandbox.Sandbox
	// GetLastWarning returns the reason and the message of the last Warning Event of object, or "".
	GetLastWarning func(ctx context.Context, object sandbox.Object) string
	Now            time.Time
}

// ForPending returns what is behind podCause, the cause of the unscheduled pod.
func (f Finder) ForPending(ctx context.Context, pod *v1.Pod, podCause cause.Cause) *report.RootCause {
	switch podCause.Kind {
	case cause.AwaitingVolume:
		return f.explainUnboundPVC(ctx, pod, podCause.Reason)
	case cause.Fits, cause.FitsUnreported, cause.Unreported, cause.CanPreempt, cause.AwaitingRetry:
		return f.explainDelay(ctx, pod, podCause.Kind)
	case cause.AwaitingVictims:
		return f.explainVictims(ctx, pod)
	case cause.SchedulingGate, cause.SchedulingGates:
		return f.ForQueuedObject(ctx, pod)
	case cause.Deleting:
		return f.ForTerminating(ctx, pod)
	}
	if kube.IsConditionOverdue(pod, f.Now) && podCause.Kind != cause.PreEnqueueRejected {
		if root := f.explainDelay(ctx, pod, cause.Unreported); root != nil && root.Kind == report.SchedulerNotRunning {
			return root
		}
	}
	for _, reason := range append(podCause.Rejections.List(), podCause.OtherRejections.List()...) {
		if explain, found := reasonExplainers[reason.Kind]; found && f.Sandbox != nil {
			if root := explain(f, ctx, pod, reason); root != nil {
				return root
			}
		}
	}
	return nil
}

// reasonExplainers need a Sandbox.
var reasonExplainers = map[cause.Kind]func(Finder, context.Context, *v1.Pod, cause.Reason) *report.RootCause{
	cause.UntoleratedTaint:            Finder.explainTaint,
	cause.NodeCondition:               Finder.explainNodeCondition,
	cause.InsufficientResource:        Finder.explainExtendedResource,
	cause.InsufficientDevices:         Finder.explainDevices,
	cause.InsufficientMatchingDevices: Finder.explainDevices,
	cause.InsufficientStorage:         Finder.explainStorageCapacity,
	cause.TopologySpread:              Finder.explainTaintedDomains,
	cause.PVNodeAffinity:              Finder.explainVolumeTopology,
	cause.PVCNotProvisioned:           Finder.explainUnboundPVC,
}

// newRootCause formats the Text. nextStep may be empty.
func newRootCause(kind report.RootCauseKind, nextStep, format string, args ...any) *report.RootCause {
	return &report.RootCause{Kind: kind, Text: strings.TrimRight(fmt.Sprintf(format, args...), ". ") + ".", NextStep: nextStep}
}

func (f Finder) formatAge(since time.Time) string {
	return duration.HumanDuration(max(0, f.Now.Sub(since)))
}

// findNode returns nil if the node cannot be read. The result is read-only.
func (f Finder) findNode(ctx context.Context, name string) *v1.Node {
	if name == "" {
		return nil
	}
	node, _ := cluster.Get[*v1.Node](ctx, f.Source, "", name)
	return node
}
