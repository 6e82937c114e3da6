package volumebinding

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

func (pl *VolumeBinding) TraceReserved(state fwk.CycleState, node string) (volumes []*v1.PersistentVolume, claims []*v1.PersistentVolumeClaim) {
	s, err := getStateData(state)
	if err != nil || s.podVolumesByNode[node] == nil {
		return nil, nil
	}
	for _, binding := range s.podVolumesByNode[node].StaticBindings {
		volumes = append(volumes, binding.pv)
	}
	return volumes, convertDynamicProvisionsToPVCs(s.podVolumesByNode[node].DynamicProvisions)
}

func (c *PodVolumeClaims) TraceUnbound() (claims []*v1.PersistentVolumeClaim, volumesByClass map[string][]*v1.PersistentVolume) {
	return c.unboundClaimsDelayBinding, c.unboundVolumesDelayBinding
}

func (c *PodVolumeClaims) TraceWithVolumes(volumesByClass map[string][]*v1.PersistentVolume) *PodVolumeClaims {
	narrowed := *c
	narrowed.unboundVolumesDelayBinding = volumesByClass
	return &narrowed
}
