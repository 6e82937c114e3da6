package simulate

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// The provisioner stub assumes that a CSI provisioner creates a PV at once for each PVC that the volume controller
// hands to it, unless it has left another PVC waiting and has never created a PV. The PV has the topology of the
// selected node. Without a selected node, it reaches every node that its class allows.

func (s *Simulation) notifyProvisioner(e event) {
	before, _ := e.before.(*v1.PersistentVolumeClaim)
	claim, isClaim := e.after.(*v1.PersistentVolumeClaim)
	if !isClaim || !s.awaitsProvisioner(claim) || before != nil && s.awaitsProvisioner(before) {
		return
	}
	driver := claim.Annotations[volume.AnnStorageProvisioner]
	if s.isProvisionerFailing(driver) {
		s.caveats.Insert(Caveat{ProvisionerFailing, driver})
		return
	}
	class := Get[*storagev1.StorageClass](s, "", volume.GetPersistentVolumeClaimClass(claim))
	name := "pvc-" + string(claim.UID)
	pv := &v1.PersistentVolume{
		Name: name, UID: sandbox.DeriveUID(name),
		Spec: v1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			StorageClassName: class.Name, VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName,
			PersistentVolumeReclaimPolicy: v1.PersistentVolumeReclaimRetain,
			ClaimRef:                      &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			CSI:                           &v1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name},
		},
	}
	if terms := s.chooseTopology(claim, class, driver); len(terms) > 0 {
		pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: terms}}
	}
	setUndoably(s, s.createdUIDs, pv.UID, true)
	s.put(pv)
}

func (s *Simulation) awaitsProvisioner(claim *v1.PersistentVolumeClaim) bool {
	if claim.Annotations[volume.AnnStorageProvisioner] == "" || claim.Spec.VolumeName != "" || claim.Spec.Selector != nil {
		return false
	}
	class := Get[*storagev1.StorageClass](s, "", volume.GetPersistentVolumeClaimClass(claim))
	return class != nil && (!kube.WaitsForFirstConsumer(class) || volume.IsDelayBindingProvisioning(claim))
}

func (s *Simulation) isProvisionerFailing(driver string) bool {
	isFailing, isKnown := s.failingProvisioners[driver]
	if !isKnown {
		isFailing = slices.ContainsFunc(sandbox.List[*v1.PersistentVolumeClaim](s.cluster.Sandbox), func(claim *v1.PersistentVolumeClaim) bool {
			return claim.Annotations[volume.AnnStorageProvisioner] == driver && !s.written[s.getKey(claim)] && s.awaitsProvisioner(claim)
		}) && !slices.ContainsFunc(sandbox.List[*v1.PersistentVolume](s.cluster.Sandbox), func(pv *v1.PersistentVolume) bool {
			return pv.Annotations[volume.AnnDynamicallyProvisioned] == driver || pv.Spec.CSI != nil && pv.Spec.CSI.Driver == driver
		})
		s.failingProvisioners[driver] = isFailing
	}
	return isFailing
}

func (s *Simulation) chooseTopology(claim *v1.PersistentVolumeClaim, class *storagev1.StorageClass, driver string) (terms []v1.NodeSelectorTerm) {
	node := Get[*v1.Node](s, "", claim.Annotations[volume.AnnSelectedNode])
	if node != nil {
		var term v1.NodeSelectorTerm
		for _, key := range s.getTopologyKeys(node.Name, driver) {
			if value, found := node.Labels[key]; found {
				term.MatchExpressions = append(term.MatchExpressions, v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}})
			}
		}
		if len(term.MatchExpressions) > 0 {
			return []v1.NodeSelectorTerm{term}
		}
	}
	for _, allowed := range class.AllowedTopologies {
		var term v1.NodeSelectorTerm
		for _, label := range allowed.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, v1.NodeSelectorRequirement{Key: label.Key, Operator: v1.NodeSelectorOpIn, Values: label.Values})
		}
		terms = append(terms, term)
	}
	if node == nil {
		s.caveats.Insert(Caveat{VolumeTopologyAssumed, class.Name})
	}
	return terms
}

// getTopologyKeys returns those that driver has registered on the node. An unregistered driver that is not a CSI
// driver at all, such as local-path, is known by the keys of the PVs that it has created.
func (s *Simulation) getTopologyKeys(nodeName, driver string) (keys []string) {
	if csiNode := Get[*storagev1.CSINode](s, "", nodeName); csiNode != nil {
		for _, registered := range csiNode.Spec.Drivers {
			if registered.Name == driver {
				return registered.TopologyKeys
			}
		}
	}
	keys, isKnown := s.topologyKeys[driver]
	if isKnown {
		return keys
	}
	for _, pv := range sandbox.List[*v1.PersistentVolume](s.cluster.Sandbox) {
		if affinity := pv.Spec.NodeAffinity; pv.Annotations[volume.AnnDynamicallyProvisioned] == driver && affinity != nil && affinity.Required != nil {
			for _, requirement := range affinity.Required.NodeSelectorTerms[0].MatchExpressions {
				keys = append(keys, requirement.Key)
			}
		}
	}
	s.topologyKeys[driver] = slices.Compact(slices.Sorted(slices.Values(keys)))
	return s.topologyKeys[driver]
}
