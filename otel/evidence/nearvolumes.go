package evidence

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/otel/internal/best"
	"github.com/schedtrace/schedtrace/otel/internal/resources"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	maxNearVolumes = 3
	// maxMismatches is what still counts as near.
	maxMismatches = 2
)

type nearVolume struct {
	pv         *v1.PersistentVolume
	mismatches []schema.Mismatch
}

// rank puts a volume that is only out of reach after one with a single flaw: with local disks, most are.
func (n nearVolume) rank() int {
	if len(n.mismatches) == 0 {
		return 3
	}
	return 2 * len(n.mismatches)
}

// nearVolumes says why an unbound claim has none of the volumes that no other claim is bound to. Upstream has given
// its verdict, but no reason.
func (v view) nearVolumes(claim *v1.PersistentVolumeClaim) (facts []schema.Evidence) {
	all := v.memo.volumes.get(func() []*v1.PersistentVolume {
		all, _ := v.Profile.SharedInformerFactory().Core().V1().PersistentVolumes().Lister().List(labels.Everything())
		return all
	})
	// They are in no order, so a part of them would give another answer each time.
	if !v.Work.spend(len(all) / 4) {
		return nil
	}
	free := slices.DeleteFunc(slices.Clone(all), func(pv *v1.PersistentVolume) bool {
		return pv.Status.Phase == v1.VolumeBound || pv.DeletionTimestamp != nil
	})
	selector := labels.Everything()
	if claim.Spec.Selector != nil {
		selector, _ = metav1.LabelSelectorAsSelector(claim.Spec.Selector)
	}
	if selector == nil || !v.Work.spend(len(free)*(1+selectorCost(selector))) {
		return nil
	}
	nearest := best.List[nearVolume]{Limit: maxNearVolumes, Compare: func(a, b nearVolume) int {
		return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.pv.Name, b.pv.Name))
	}}
	for _, pv := range free {
		found := mismatches(claim, selector, pv)
		if len(found) <= maxMismatches && (len(found) > 0 || v.node != nil) {
			nearest.Offer(nearVolume{pv, found})
		}
	}
	for _, near := range nearest.Items {
		if len(near.mismatches) == 0 {
			if !v.Work.spend(parseCost(reachOf(near.pv)...)) || volume.CheckNodeAffinity(near.pv, v.node.Node().Labels) == nil {
				continue // The plugin has promised it to another claim.
			}
			near.mismatches = []schema.Mismatch{schema.MismatchNode}
		}
		facts = append(facts, schema.Evidence{NearVolume: describeNear(claim, near)})
	}
	return facts
}

func mismatches(claim *v1.PersistentVolumeClaim, selector labels.Selector, pv *v1.PersistentVolume) (found []schema.Mismatch) {
	note := func(mismatch schema.Mismatch, differs bool) {
		if differs {
			found = append(found, mismatch)
		}
	}
	// A volume that names this claim needs no more than the size, the mode and the attributes.
	ours := volume.IsVolumeBoundToClaim(pv, claim)
	switch {
	case ours:
	case pv.Spec.ClaimRef != nil && pv.Status.Phase == v1.VolumeReleased:
		found = append(found, schema.MismatchReleased)
	case pv.Spec.ClaimRef != nil:
		found = append(found, schema.MismatchReserved)
	case pv.Status.Phase != v1.VolumeAvailable:
		found = append(found, schema.MismatchPhase)
	}
	note(schema.MismatchSize, resources.AmountIn(pv.Spec.Capacity, v1.ResourceStorage) < storageAsked(claim))
	note(schema.MismatchAccessModes, !ours && !volume.CheckAccessModes(claim, pv))
	note(schema.MismatchVolumeMode, volume.CheckVolumeModeMismatches(&claim.Spec, &pv.Spec))
	note(schema.MismatchClass, !ours && volume.GetPersistentVolumeClass(pv) != volume.GetPersistentVolumeClaimClass(claim))
	note(schema.MismatchAttributes, ptr.Deref(pv.Spec.VolumeAttributesClassName, "") != ptr.Deref(claim.Spec.VolumeAttributesClassName, ""))
	note(schema.MismatchLabels, !ours && !selector.Matches(labels.Set(pv.Labels)))
	return found
}

func describeNear(claim *v1.PersistentVolumeClaim, near nearVolume) *schema.NearVolume {
	pv := near.pv
	fact := &schema.NearVolume{Claim: Name(claim), Volume: pv.Name, Mismatch: near.mismatches[0], Requires: describeTerms(reachOf(pv)...)}
	if len(near.mismatches) > 1 {
		fact.Also = near.mismatches[1]
	}
	switch fact.Mismatch {
	case schema.MismatchReleased, schema.MismatchReserved:
		fact.Has = pv.Spec.ClaimRef.Namespace + "/" + pv.Spec.ClaimRef.Name
	case schema.MismatchPhase:
		fact.Has = string(pv.Status.Phase)
	case schema.MismatchSize:
		shown := resources.Quantities(v1.ResourceStorage, resources.AmountIn(pv.Spec.Capacity, v1.ResourceStorage), storageAsked(claim))
		fact.Has = string(shown[0])
		fact.Wants = string(shown[1])
	case schema.MismatchAccessModes:
		fact.Has = list(pv.Spec.AccessModes)
		fact.Wants = list(claim.Spec.AccessModes)
	case schema.MismatchVolumeMode:
		fact.Has = string(ptr.Deref(pv.Spec.VolumeMode, v1.PersistentVolumeFilesystem))
		fact.Wants = string(ptr.Deref(claim.Spec.VolumeMode, v1.PersistentVolumeFilesystem))
	case schema.MismatchClass:
		fact.Has = volume.GetPersistentVolumeClass(pv)
		fact.Wants = volume.GetPersistentVolumeClaimClass(claim)
	case schema.MismatchAttributes:
		fact.Has = ptr.Deref(pv.Spec.VolumeAttributesClassName, "")
		fact.Wants = ptr.Deref(claim.Spec.VolumeAttributesClassName, "")
	case schema.MismatchLabels:
		fact.Wants = metav1.FormatLabelSelector(claim.Spec.Selector)
	}
	return fact
}
