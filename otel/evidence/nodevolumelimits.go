package evidence

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type attachLimitPlugin interface {
	fwk.Plugin
	// TraceCounts reports each driver that has a limit, in any order, unless Filter ends before it has counted.
	TraceCounts(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo, report func(driver string, limit int64, inUse, added int))
}

var nodeVolumeLimits = explainer[attachLimitPlugin]{
	name:           names.NodeVolumeLimits,
	pure:           true,
	cost:           attachCost,
	rejected:       exceededLimits,
	limitsReplicas: unlessSkipped[attachLimitPlugin],
}

// lookupWork is for fetching a claim and its volume.
const lookupWork = 5

func attachCost(_ attachLimitPlugin, v view) int {
	units := lookupWork * len(v.Pod.Spec.Volumes)
	if v.node != nil {
		units += len(v.node.GetPods()) + lookupWork*len(v.node.GetPVCRefCounts())
	}
	return units
}

func exceededLimits(plugin attachLimitPlugin, v view) (facts []schema.Evidence) {
	if !v.Work.spend(attachCost(plugin, v)) {
		return nil
	}
	plugin.TraceCounts(quiet, v.state, v.Pod, v.node, func(driver string, limit int64, inUse, added int) {
		if int64(inUse+added) > limit {
			facts = append(facts, schema.Evidence{AttachLimit: &schema.AttachLimit{Driver: driver, Limit: limit, InUse: inUse, Added: added}})
		}
	})
	slices.SortFunc(facts, func(a, b schema.Evidence) int { return cmp.Compare(a.AttachLimit.Driver, b.AttachLimit.Driver) })
	return facts
}
