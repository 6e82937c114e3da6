package volumebinding

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

func (pl *VolumeBinding) TraceClaims(state fwk.CycleState) []*v1.PersistentVolumeClaim {
	s, err := getStateData(state)
	if err != nil || s.podVolumeClaims == nil {
		return nil
	}
	return slices.Concat(s.podVolumeClaims.boundClaims, s.podVolumeClaims.unboundClaimsDelayBinding)
}

func (pl *VolumeBinding) TraceClaimConflicts(state fwk.CycleState, pod *v1.Pod, claim *v1.PersistentVolumeClaim, node *v1.Node) ConflictReasons {
	s, err := getStateData(state)
	if err != nil {
		return nil
	}
	alone := &PodVolumeClaims{unboundVolumesDelayBinding: s.podVolumeClaims.unboundVolumesDelayBinding}
	if slices.Contains(s.podVolumeClaims.boundClaims, claim) {
		alone.boundClaims = append(alone.boundClaims, claim)
	} else {
		alone.unboundClaimsDelayBinding = append(alone.unboundClaimsDelayBinding, claim)
	}
	_, reasons, _ := pl.Binder.FindPodVolumes(klog.Logger{}, pod, alone, node)
	return reasons
}

func (pl *VolumeBinding) TraceImmediateClaims(pod *v1.Pod) []*v1.PersistentVolumeClaim {
	claims, err := pl.Binder.GetPodVolumeClaims(klog.Logger{}, pod)
	if err != nil {
		return nil
	}
	return claims.unboundClaimsImmediate
}

func (pl *VolumeBinding) TraceCandidates(state fwk.CycleState, class string) []*v1.PersistentVolume {
	s, err := getStateData(state)
	if err != nil || s.podVolumeClaims == nil {
		return nil
	}
	return s.podVolumeClaims.unboundVolumesDelayBinding[class]
}

func (pl *VolumeBinding) TraceOffer(capacity *storagev1.CSIStorageCapacity, node *v1.Node) *resource.Quantity {
	if new(volumeBinder).nodeHasAccess(klog.Logger{}, node, capacity) {
		return volumeLimit(capacity)
	}
	return nil
}

func (pl *VolumeBinding) TraceScoredClaims(state fwk.CycleState, node string, report func(claim *v1.PersistentVolumeClaim, volume string, capacity int64)) {
	s, err := getStateData(state)
	if err != nil || s.podVolumesByNode[node] == nil {
		return
	}
	volumes := s.podVolumesByNode[node]
	for _, binding := range volumes.StaticBindings {
		report(binding.pvc, binding.pv.Name, binding.StorageResource().Capacity)
	}
	if len(volumes.StaticBindings) > 0 {
		return
	}
	for _, provision := range volumes.DynamicProvisions {
		if provision.NodeCapacity != nil && provision.NodeCapacity.Capacity != nil {
			report(provision.PVC, "", provision.NodeCapacity.Capacity.Value())
		}
	}
}
