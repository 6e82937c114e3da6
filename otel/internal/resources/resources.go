// Package resources reads and writes amounts in the scheduler's units.
package resources

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Free is negative on a node that is overcommitted.
func Free(node fwk.NodeInfo, name v1.ResourceName) int64 {
	if name == v1.ResourcePods {
		return int64(node.GetAllocatable().GetAllowedPodNumber() - len(node.GetPods()))
	}
	return Amount(node.GetAllocatable(), name) - Amount(node.GetRequested(), name)
}

// Amount is CPU in thousandths, or anything else in whole units.
func Amount(r fwk.Resource, name v1.ResourceName) int64 {
	switch name {
	case v1.ResourceCPU:
		return r.GetMilliCPU()
	case v1.ResourceMemory:
		return r.GetMemory()
	case v1.ResourceEphemeralStorage:
		return r.GetEphemeralStorage()
	default:
		return r.GetScalarResources()[name]
	}
}

// AmountIn is Amount for a list.
func AmountIn(list v1.ResourceList, name v1.ResourceName) int64 {
	quantity := list[name]
	if name == v1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}
