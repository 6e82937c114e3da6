package fix

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

var nodeUnschedulable = proposer{plugin: names.NodeUnschedulable, forNode: uncordonNode, newNodeHelps: alwaysTrue}

func uncordonNode(s proposalContext) []plan {
	if !s.node.Spec.Unschedulable || s.DrainedNodes.Has(s.node.Name) {
		return nil
	}
	return singlePlan(step{
		kind:   advice.Uncordon,
		target: "cordon",
		value:  s.node.Name,
		node:   s.node.Name,
		text:   "Uncordon " + s.node.Name + ", if the work on it is done.",
		edits:  newEdits(s.node, func(node *v1.Node) { node.Spec.Unschedulable = false }),
	})
}
