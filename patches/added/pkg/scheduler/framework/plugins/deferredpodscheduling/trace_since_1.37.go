package deferredpodscheduling

import v1 "k8s.io/api/core/v1"

func (pl *DeferredPodScheduling) TraceResizePreemptionDisabledBy(node *v1.Node) []string {
	if node.Spec.PodPreemptionPolicy == nil {
		return nil
	}
	return node.Spec.PodPreemptionPolicy.DisableResizePreemption
}
