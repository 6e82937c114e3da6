package evidence_test

import (
	"testing"
)

func TestNodeUnschedulable(t *testing.T) {
	run(t, "NodeUnschedulable", []example{{
		name: "cordons, with and without a condition",
		cluster: []string{
			nodeWith("a", "", "unschedulable: true", roomy),
			nodeWith("b", "", "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-05-01T10:00:00Z'}]", roomy),
			nodeWith("c", "", "unschedulable: true", roomy+", conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown}]"),
		},
		rejected: byNode{
			"a": {"the node is cordoned"},
			"b": {"the node is cordoned since 2026-05-01T10:00:00Z", "taint node.kubernetes.io/unschedulable:NoSchedule is not tolerated"},
			"c": {"the node is not known to be Ready (NodeStatusUnknown), and is cordoned"},
		},
	}})
}
