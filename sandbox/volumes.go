package sandbox

import (
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
)

type volumesByClass = map[string][]*v1.PersistentVolume

// The accessors that the fork adds to VolumeBinding, since 1.37.
type (
	volumeReservations interface {
		TraceReserved(state fwk.CycleState, node string) ([]*v1.PersistentVolume, []*v1.PersistentVolumeClaim)
	}
	unboundClaims interface {
		TraceUnbound() ([]*v1.PersistentVolumeClaim, volumesByClass)
		TraceWithVolumes(volumesByClass) *volumebinding.PodVolumeClaims
	}
)

// findVolumeBinding returns nil if profile does not have the plugin.
func findVolumeBinding(profile framework.Framework) *volumebinding.VolumeBinding {
	for _, plugin := range profile.EnqueueExtensions() {
		if binding, found := plugin.(*volumebinding.VolumeBinding); found {
			return binding
		}
	}
	return nil
}

// storeVolumeBindings writes what PreBind would: the PVs that Reserve chose, and the PVCs to provision on node.
func (s *Sandbox) storeVolumeBindings(profile framework.Framework, state fwk.CycleState, node string) {
	binding := findVolumeBinding(profile)
	reservations, isPatched := any(binding).(volumeReservations)
	if binding == nil || !isPatched {
		return
	}
	volumes, claims := reservations.TraceReserved(state, node)
	for _, pv := range volumes {
		s.Put(pv.DeepCopy())
	}
	for _, claim := range claims {
		s.Put(claim.DeepCopy())
	}
}

// indexedBinder shows upstream's binder only the PVs that a node may reach. Upstream parses the node affinity of
// every PV for every node, which takes seconds a pod with a thousand local PVs.
type indexedBinder struct {
	volumebinding.SchedulerVolumeBinder
	mu sync.Mutex
	// byHostname has the PVs of the claims in indexed. Its key "" has those that may suit any node.
	indexed    unboundClaims
	byHostname map[string][]*v1.PersistentVolume
}

// FindPodVolumes implements volumebinding.SchedulerVolumeBinder.
func (b *indexedBinder) FindPodVolumes(logger klog.Logger, pod *v1.Pod, claims *volumebinding.PodVolumeClaims, node *v1.Node) (*volumebinding.PodVolumes, volumebinding.ConflictReasons, error) {
	if unbound, isPatched := any(claims).(unboundClaims); isPatched {
		index := b.getIndex(unbound)
		reachable := volumesByClass{}
		for _, pv := range slices.Concat(index[""], index[node.Labels[v1.LabelHostname]]) {
			class := volume.GetPersistentVolumeClass(pv)
			reachable[class] = append(reachable[class], pv)
		}
		claims = unbound.TraceWithVolumes(reachable)
	}
	return b.SchedulerVolumeBinder.FindPodVolumes(logger, pod, claims, node)
}

func (b *indexedBinder) getIndex(unbound unboundClaims) map[string][]*v1.PersistentVolume {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.indexed == unbound {
		return b.byHostname
	}
	b.indexed = unbound
	b.byHostname = map[string][]*v1.PersistentVolume{}
	claims, candidates := unbound.TraceUnbound()
	for _, volumes := range candidates {
		for _, pv := range volumes {
			hostname := ""
			if pv.Spec.ClaimRef == nil {
				hostname = getRequiredHostname(pv)
			} else if !slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return volume.IsVolumeBoundToClaim(pv, claim) }) {
				continue // A PV that is bound to one of claims stays for all nodes, since it rules out every other.
			}
			b.byHostname[hostname] = append(b.byHostname[hostname], pv)
		}
	}
	return b.byHostname
}

// getRequiredHostname returns the only hostname label that pv allows, or "".
func getRequiredHostname(pv *v1.PersistentVolume) string {
	affinity := pv.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return ""
	}
	for _, requirement := range affinity.Required.NodeSelectorTerms[0].MatchExpressions {
		if requirement.Key == v1.LabelHostname && requirement.Operator == v1.NodeSelectorOpIn && len(requirement.Values) == 1 {
			return requirement.Values[0]
		}
	}
	return ""
}
