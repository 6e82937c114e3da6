package rootcause

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

// clockSkewTolerance is how far the client's clock may be ahead of the scheduler's.
const clockSkewTolerance = time.Minute

// explainDelay returns why the scheduler has not acted on pod, whose cause is of kind.
func (f Finder) explainDelay(ctx context.Context, pod *v1.Pod, kind cause.Kind) *report.RootCause {
	// The scheduler sets no condition while it waits for a volume. Only a replay gives that its own kind.
	if kind == cause.Unreported {
		if pvc := f.findUnboundPVC(ctx, pod); pvc != nil && kube.GetSelectedNode(pvc) != "" {
			return f.explainProvisioning(ctx, pvc)
		}
	}
	lease, leaseState := f.findLease(ctx, pod.Spec.SchedulerName)
	if lease != nil && f.isExpired(lease) {
		return newRootCause(report.SchedulerNotRunning, "Check the scheduler's pods and their logs.", "The scheduler %q is not running: %s", pod.Spec.SchedulerName, leaseState)
	}
	switch {
	case kind == cause.AwaitingRetry:
		return newRootCause(report.RetryAfterPreemption, "", "No victim is left on %s. If the last one was deleted before the scheduler evicted it, "+
			"a race in kube-scheduler delays the retry by up to 5m30s", pod.Status.NominatedNodeName)
	case kube.IsConditionOverdue(pod, f.Now):
		return newRootCause(report.SchedulerSilent, "Check that a scheduler has a profile of this name, and check its logs.",
			"The scheduler %q has set no PodScheduled condition in %s; %s", pod.Spec.SchedulerName, f.formatAge(pod.CreationTimestamp.Time), leaseState)
	case kube.FindRejection(pod) != nil:
		return newRootCause(report.Backoff, "If it is still Pending after that, the scheduler has other rules than the replay: pass its --scheduler-config.",
			"By default the scheduler retries within 10s of a relevant change, and otherwise within 5m30s; %s", leaseState)
	}
	return nil
}

// findLease returns the leader election Lease of schedulerName, or nil, and a clause on its state.
func (f Finder) findLease(ctx context.Context, schedulerName string) (_ *coordinationv1.Lease, state string) {
	// A second scheduler usually names its Lease after itself, in any namespace.
	name, namespace := schedulerName, metav1.NamespaceAll
	if schedulerName == v1.DefaultSchedulerName {
		name, namespace = "kube-scheduler", metav1.NamespaceSystem
	}
	leases, err := cluster.List[*coordinationv1.Lease](ctx, f.Source, cluster.Filter{Namespace: namespace, Fields: fields.OneTermEqualSelector("metadata.name", name).String()})
	switch {
	case err != nil:
		return nil, fmt.Sprintf("whether it runs was not checked, since the Lease %s cannot be read", name)
	case len(leases) == 0:
		return nil, fmt.Sprintf("whether it runs is unknown, since there is no Lease %s", name)
	}
	// An earlier installation may have left a Lease in another namespace.
	lease := leases[max(0, slices.IndexFunc(leases, func(lease *coordinationv1.Lease) bool { return !f.isExpired(lease) }))]
	if ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil {
		return lease, fmt.Sprintf("its Lease %s has no holder", kube.FormatName(lease))
	}
	return lease, fmt.Sprintf("its Lease %s was renewed %s ago", kube.FormatName(lease), f.formatAge(lease.Spec.RenewTime.Time))
}

func (f Finder) isExpired(lease *coordinationv1.Lease) bool {
	validity := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil || f.Now.Sub(lease.Spec.RenewTime.Time) > validity+clockSkewTolerance
}
