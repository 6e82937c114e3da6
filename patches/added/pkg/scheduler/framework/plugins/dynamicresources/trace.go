package dynamicresources

import (
	"context"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

func (pl *DynamicResources) TraceDeviceClaims(state fwk.CycleState) []*resourcev1.ResourceClaim {
	s, err := getStateData(state)
	if err != nil {
		return nil
	}
	return s.claims.claims
}

func (pl *DynamicResources) TraceClaimName(pod *v1.Pod, podClaim *v1.PodResourceClaim) (*string, error) {
	name, _, err := resourceclaim.Name(pod, podClaim)
	return name, err
}

func (pl *DynamicResources) TraceExtendedRequests(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) ([]resourcev1.DeviceRequest, []v1.ContainerExtendedResourceRequest) {
	s, err := getStateData(state)
	if err != nil {
		return nil, nil
	}
	claim, mappings, _ := pl.filterExtendedResources(s, pod, node, klog.Logger{})
	if claim == nil {
		return nil, nil
	}
	return claim.Spec.Devices.Requests, mappings
}

func (pl *DynamicResources) TraceAllocations(state fwk.CycleState, node string) []resourcev1.AllocationResult {
	s, err := getStateData(state)
	if err != nil {
		return nil
	}
	return s.nodeAllocations[node].allocationResults
}

func (pl *DynamicResources) WrapAllocator(state fwk.CycleState, wrap func(structured.Allocator) structured.Allocator) {
	if s, err := getStateData(state); err == nil && s.allocator != nil {
		s.allocator = wrap(s.allocator)
	}
}

func (pl *DynamicResources) TraceAllocated() (func(driver, pool, device string) bool, error) {
	allocated, err := pl.draManager.ResourceClaims().ListAllAllocatedDevices()
	return func(driver, pool, device string) bool {
		return allocated.Has(structured.MakeDeviceID(driver, pool, device))
	}, err
}

func (pl *DynamicResources) TraceSelector(ctx context.Context, expression string) func(driver string, device *resourcev1.Device) (matches bool, cost uint64, err error) {
	compiled := pl.celCache.GetOrCompile(expression)
	return func(driver string, device *resourcev1.Device) (matches bool, cost uint64, err error) {
		if compiled.Error != nil {
			return false, 0, compiled.Error
		}
		matches, details, err := compiled.DeviceMatches(ctx, cel.Device{
			Driver: driver, AllowMultipleAllocations: device.AllowMultipleAllocations, Attributes: device.Attributes, Capacity: device.Capacity,
		})
		if actual := details.ActualCost(); actual != nil {
			cost = *actual
		}
		return matches, cost, err
	}
}
