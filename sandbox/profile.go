package sandbox

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// steeredProfile is upstream's framework, which it narrows to some nodes and whose ties it breaks. It changes no
// verdict and no score.
type steeredProfile struct {
	framework.Framework
	sandbox *Sandbox
}

// RunPreFilterPlugins implements framework.Framework.
func (p *steeredProfile) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	defer p.sandbox.hideOthers()()
	result, status, narrowers := p.Framework.RunPreFilterPlugins(ctx, state, pod)
	p.limitDeviceSearch(state, pod)
	if only := p.sandbox.only; only != nil && status.IsSuccess() {
		result = result.Merge(&fwk.PreFilterResult{NodeNames: only})
	}
	return result, status, narrowers
}

// RunPreScorePlugins implements framework.Framework.
func (p *steeredProfile) RunPreScorePlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	if p.sandbox.tracer.recording {
		sortNodes(nodes) // They come as the parallel filters finished, which would show among a record's ties.
	}
	p.sandbox.images.attach(nodes)
	defer p.sandbox.hideOthers()()
	return p.Framework.RunPreScorePlugins(ctx, state, pod, nodes)
}

// RunScorePlugins implements framework.Framework.
func (p *steeredProfile) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	defer p.sandbox.hideOthers()()
	scores, status := p.Framework.RunScorePlugins(ctx, state, pod, nodes)
	p.sandbox.ranking = scores
	var best *fwk.NodePluginScores
	for i := range scores {
		node := &scores[i]
		if best == nil || node.TotalScore > best.TotalScore || node.TotalScore == best.TotalScore && node.Name < best.Name {
			best = node
		}
	}
	if best != nil {
		best.Randomizer = 1 // Upstream's tie-breaker, which is 0 for the others.
	}
	return scores, status
}

// RunPostBindPlugins implements framework.Framework.
func (p *steeredProfile) RunPostBindPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) {
	p.sandbox.tracer.attemptOf(pod).outcome.Node = node
	p.Framework.RunPostBindPlugins(ctx, state, pod, node)
}
