package noderesources

import (
	"context"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

func (r *resourceAllocationScorer) traceAmounts(ctx context.Context, node fwk.NodeInfo, u hook.Usage, dra *draPreScoreState) (allocatable, counted int64) {
	allocatable, withPod := r.calculateResourceAllocatableRequest(ctx, node, u.Resource, u.Asked, dra)
	return allocatable, max(0, withPod-u.Asked)
}
