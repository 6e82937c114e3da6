package volumerestrictions

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

func (pl *VolumeRestrictions) TraceExclusiveClaims(state fwk.CycleState) sets.Set[string] {
	s, err := getPreFilterState(state)
	if err != nil {
		return nil
	}
	return s.readWriteOncePodPVCs
}

func (pl *VolumeRestrictions) TraceIsRestricted(volume *v1.Volume) bool {
	return needsRestrictionsCheck(*volume)
}

func (pl *VolumeRestrictions) TraceConflicts(volume *v1.Volume, other *v1.Pod) bool {
	return isVolumeConflict(volume, other)
}
