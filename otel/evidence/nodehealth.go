package evidence

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// mirroredConditions are by the key of the taint that the node lifecycle controller sets for them.
var mirroredConditions = map[string]v1.NodeConditionType{
	v1.TaintNodeNotReady:           v1.NodeReady,
	v1.TaintNodeUnreachable:        v1.NodeReady,
	v1.TaintNodeMemoryPressure:     v1.NodeMemoryPressure,
	v1.TaintNodeDiskPressure:       v1.NodeDiskPressure,
	v1.TaintNodePIDPressure:        v1.NodePIDPressure,
	v1.TaintNodeNetworkUnavailable: v1.NodeNetworkUnavailable,
}

// troubles are the conditions that explain a cordon when they are true. Not all minors have names for them.
var troubles = []v1.NodeConditionType{
	"GracefulNodeShutdownInProgress", "DrainInProgress", "Drained", "MaintenanceInProgress", "MaintenancePlanned",
	v1.NodeNetworkUnavailable, v1.NodeMemoryPressure, v1.NodeDiskPressure, v1.NodePIDPressure,
}

// condition is nil if the node reports none of that type. It leaves out the heartbeat, which would make repeats differ.
func condition(node *v1.Node, conditionType v1.NodeConditionType) *schema.Condition {
	for i := range node.Status.Conditions {
		if c := &node.Status.Conditions[i]; c.Type == conditionType {
			return &schema.Condition{Type: string(c.Type), Status: string(c.Status), Reason: c.Reason, Since: c.LastTransitionTime.UTC(), Message: c.Message}
		}
	}
	return nil
}

func mirroredCondition(node *v1.Node, taintKey string) *schema.Condition {
	if conditionType, mirrors := mirroredConditions[taintKey]; mirrors {
		return condition(node, conditionType)
	}
	return nil
}

// trouble is nil for a node that is well.
func trouble(node *v1.Node) *schema.Condition {
	if ready := condition(node, v1.NodeReady); ready != nil && ready.Status != string(v1.ConditionTrue) {
		return ready
	}
	for _, conditionType := range troubles {
		if c := condition(node, conditionType); c != nil && c.Status == string(v1.ConditionTrue) {
			return c
		}
	}
	return nil
}
