package noderesources

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

func (f *Fit) TraceShortfalls(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) (shortfalls []hook.Shortfall) {
	if s, err := getPreFilterState(state); err == nil {
		for _, r := range f.insufficient(s, pod, node) {
			shortfalls = append(shortfalls, hook.Shortfall{Resource: r.ResourceName, Reason: r.Reason, Asked: r.Requested, Used: r.Used, Allocatable: r.Capacity})
		}
	}
	return shortfalls
}

func (f *Fit) TraceUsage(ctx context.Context, state fwk.CycleState, node fwk.NodeInfo) []hook.Usage {
	s, err := getPreScoreState(state)
	if err != nil {
		return nil
	}
	return f.traceUsage(ctx, node, s.podRequests, s.draPreScoreState)
}

func (ba *BalancedAllocation) TraceUsage(ctx context.Context, state fwk.CycleState, node fwk.NodeInfo) []hook.Usage {
	s, err := getBalancedAllocationPreScoreState(state)
	if err != nil {
		return nil
	}
	return ba.traceUsage(ctx, node, s.podRequests, s.draPreScoreState)
}

func (r *resourceAllocationScorer) traceUsage(ctx context.Context, node fwk.NodeInfo, asked []int64, dra *draPreScoreState) []hook.Usage {
	usage := make([]hook.Usage, len(r.resources))
	for i, spec := range r.resources {
		usage[i] = hook.Usage{Resource: v1.ResourceName(spec.Name), Weight: spec.Weight, Asked: asked[i]}
		usage[i].Allocatable, usage[i].Counted = r.traceAmounts(ctx, node, usage[i], dra)
	}
	return usage
}
