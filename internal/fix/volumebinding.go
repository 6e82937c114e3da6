package fix

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

var volumeBinding = proposer{
	plugin:   names.VolumeBinding,
	forNode:  findVolumes,
	forPod:   proposeClaimFixes,
	nextStep: describeMissingVolume,
	// A new node helps only by being in another zone.
	newNodeHelps: func(s proposalContext) bool { return len(getZoneLabels(s.node, s.getRequiredLabels())) > 0 },
}

// findVolumes is for WaitForFirstConsumer PVCs that have no PV on the node.
func findVolumes(s proposalContext) []plan {
	mismatches := filterEvidence(s.evidence, func(e schema.Evidence) *schema.Volume { return e.Volume })
	var steps []step
	for _, claim := range s.listClaims(s.pod) {
		if slices.ContainsFunc(mismatches, func(item *schema.Volume) bool { return item.Claim == kube.FormatName(claim) }) {
			reuse := s.reuseVolume(claim)
			if len(reuse) == 0 {
				return nil
			}
			steps = append(steps, reuse[0]...)
		}
	}
	return singlePlan(steps...)
}

// proposeClaimFixes is for the PVCs that must be bound before any node is filtered.
func proposeClaimFixes(s proposalContext) []plan {
	plans := singlePlan()
	for _, name := range kube.GetPVCNames(s.pod) {
		claim, exists := sandbox.Get[*v1.PersistentVolumeClaim](s.Sandbox, s.pod.Namespace, name)
		switch {
		case len(plans) == 0:
			return nil
		case !exists:
			plans = combinePlans(plans, s.restoreClaim(name))
		case claim.Spec.VolumeName == "" && kube.WaitsForFirstConsumer(s.getClass(claim)):
		case claim.Status.Phase != v1.ClaimBound:
			plans = combinePlans(plans, slices.Concat(s.reuseVolume(claim), s.assignClass(claim)))
		}
	}
	// One default class serves all claims.
	for i, p := range plans {
		plans[i] = slices.CompactFunc(p, func(a, b step) bool { return a.getKey() == b.getKey() })
	}
	return plans
}

func newStorageStep(target, value, format string, args ...any) step {
	return step{kind: advice.Storage, target: target, value: value, text: fmt.Sprintf(format, args...), enablesFiltering: true}
}

// reuseVolume binds a Released volume again, but only to a PVC of the namespace and name that it belonged to.
// Its data is someone else's for any other.
func (s proposalContext) reuseVolume(claim *v1.PersistentVolumeClaim) []plan {
	var released []*v1.PersistentVolume
	for _, pv := range listSorted[*v1.PersistentVolume](s.clusterState) {
		// Without a node, FindMatchingVolume leaves the access modes to its caller.
		if isReleased(pv) && pv.Spec.ClaimRef.Namespace == claim.Namespace && pv.Spec.ClaimRef.Name == claim.Name &&
			volume.CheckAccessModes(claim, pv) && cmp.Or(claim.Spec.VolumeName, pv.Name) == pv.Name {
			pv = pv.DeepCopy()
			pv.Spec.ClaimRef, pv.Status.Phase = nil, v1.VolumeAvailable
			released = append(released, pv)
		}
	}
	match, _ := volume.FindMatchingVolume(claim, released, s.node, nil, false, true) // An invalid selector matches none.
	if match == nil {
		return nil
	}
	reuse := newStorageStep(formatObject(match), claim.Name, "Reserve the Released volume %s for claim %s. It belonged to an earlier claim of that name, whose data the pod gets.", match.Name, claim.Name)
	reuse.edits = reserveVolume(match, claim.Namespace, claim.Name)
	return singlePlan(reuse)
}

// reserveVolume keeps the claimRef's namespace and name. Without a claimRef, any PVC could bind the volume.
func reserveVolume(pv *v1.PersistentVolume, namespace, claimName string) []edit {
	return newEdits(pv, func(pv *v1.PersistentVolume) {
		pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: namespace, Name: claimName}
	})
}

// isReleased is false for a volume that is about to be deleted or recycled.
func isReleased(pv *v1.PersistentVolume) bool {
	return pv.Status.Phase == v1.VolumeReleased && pv.Spec.ClaimRef != nil && pv.Spec.PersistentVolumeReclaimPolicy == v1.PersistentVolumeReclaimRetain
}

// assignClass has alternatives for each class: for claim alone if all pods use it, and as the default.
func (s proposalContext) assignClass(claim *v1.PersistentVolumeClaim) (plans []plan) {
	if volume.PersistentVolumeClaimHasClass(claim) || claim.Spec.VolumeName != "" {
		return nil
	}
	for _, class := range listSorted[*storagev1.StorageClass](s.clusterState) {
		assignment := newStorageStep(formatObject(claim), class.Name, "Give claim %s the StorageClass %s.%s", claim.Name, class.Name, describeProvisioner(class))
		assignment.edits = newEdits(claim, func(claim *v1.PersistentVolumeClaim) { claim.Spec.StorageClassName = &class.Name })
		if !slices.ContainsFunc(s.pods, func(pod *v1.Pod) bool { return !slices.Contains(kube.GetPVCNames(pod), claim.Name) }) {
			plans = append(plans, plan{assignment})
		}
		makeDefault := newStorageStep("default class", class.Name, "Make StorageClass %s the default, for all claims that name none.%s", class.Name, describeProvisioner(class))
		makeDefault.cost, makeDefault.edits = 1, newEdits(class, func(class *storagev1.StorageClass) {
			metav1.SetMetaDataAnnotation(&class.ObjectMeta, storageutil.IsDefaultStorageClassAnnotation, "true")
		})
		plans = append(plans, plan{makeDefault})
	}
	return plans
}

func describeProvisioner(class *storagev1.StorageClass) string {
	if class.Provisioner == volume.NotSupportedProvisioner {
		return ""
	}
	return " This relies on its provisioner, " + class.Provisioner + "."
}

// restoreClaim creates a missing claim only if a volume names it, and so says what it should be.
func (s proposalContext) restoreClaim(name string) []plan {
	for _, pv := range listSorted[*v1.PersistentVolume](s.clusterState) {
		ref := pv.Spec.ClaimRef
		if ref == nil || ref.Namespace != s.pod.Namespace || ref.Name != name || ref.UID != "" && !isReleased(pv) {
			continue
		}
		restore := newStorageStep(formatObject(pv), name, "Create the missing claim %s for volume %s, which names it. The pod gets the data on that volume.", name, pv.Name)
		restore.creates = []sandbox.Object{&v1.PersistentVolumeClaim{
			Namespace: ref.Namespace, Name: name,
			Spec: v1.PersistentVolumeClaimSpec{
				AccessModes:               pv.Spec.AccessModes,
				Resources:                 v1.VolumeResourceRequirements{Requests: pv.Spec.Capacity},
				StorageClassName:          new(volume.GetPersistentVolumeClass(pv)),
				VolumeAttributesClassName: pv.Spec.VolumeAttributesClassName,
				VolumeMode:                pv.Spec.VolumeMode,
				VolumeName:                pv.Name,
			},
		}}
		if ref.UID != "" {
			restore.edits = reserveVolume(pv, ref.Namespace, name)
		}
		return singlePlan(restore)
	}
	return nil
}

func describeMissingVolume(s proposalContext) string {
	for _, name := range kube.GetPVCNames(s.pod) {
		claim, exists := sandbox.Get[*v1.PersistentVolumeClaim](s.Sandbox, s.pod.Namespace, name)
		if !exists {
			return fmt.Sprintf("Create claim %s, or correct its name in the pod.", name)
		}
		className := volume.GetPersistentVolumeClaimClass(claim)
		switch class := s.getClass(claim); {
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("Create claim %s again once it is gone: it is being deleted.", name)
		case claim.Status.Phase == v1.ClaimLost:
			return fmt.Sprintf("Restore volume %s, which claim %s has lost.", claim.Spec.VolumeName, name)
		case claim.Spec.VolumeName != "":
		case class == nil && className != "" && !s.hasVolumeOfClass(className):
			return fmt.Sprintf("Create StorageClass %s, or replace claim %s by one with %s: a claim's class cannot be changed.", className, name, s.suggestClass(className))
		case class == nil || class.Provisioner == volume.NotSupportedProvisioner:
			return fmt.Sprintf("Provide a volume that suits claim %s.", name)
		case !kube.WaitsForFirstConsumer(s.getClass(claim)):
			return fmt.Sprintf("Install or repair the provisioner %s, which has made no volume for claim %s.", class.Provisioner, name)
		}
	}
	return ""
}

// suggestClass names the StorageClass of which className is a typo, if there is one.
func (s proposalContext) suggestClass(className string) string {
	for _, class := range listSorted[*storagev1.StorageClass](s.clusterState) {
		if isTypoOf(className, class.Name) {
			return "the class " + class.Name
		}
	}
	return "a class that exists"
}

// hasVolumeOfClass reports whether a volume names className. For static volumes, the StorageClass need not exist.
func (s proposalContext) hasVolumeOfClass(className string) bool {
	return slices.ContainsFunc(sandbox.List[*v1.PersistentVolume](s.Sandbox), func(pv *v1.PersistentVolume) bool {
		return volume.GetPersistentVolumeClass(pv) == className
	})
}

// getClass returns nil if claim names no StorageClass that exists.
func (c *clusterState) getClass(claim *v1.PersistentVolumeClaim) *storagev1.StorageClass {
	class, _ := sandbox.Get[*storagev1.StorageClass](c.Sandbox, "", volume.GetPersistentVolumeClaimClass(claim))
	return class
}
