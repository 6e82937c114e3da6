package evidence

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"github.com/schedtrace/schedtrace/otel/internal/resources"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type volumeBindingPlugin interface {
	fwk.Plugin
	// TraceClaims returns the bound claims and those that wait for a node.
	TraceClaims(state fwk.CycleState) []*v1.PersistentVolumeClaim
	// TraceClaimConflicts applies Filter's test to one of them alone.
	TraceClaimConflicts(state fwk.CycleState, pod *v1.Pod, claim *v1.PersistentVolumeClaim, node *v1.Node) volumebinding.ConflictReasons
	// TraceImmediateClaims returns the unbound claims that do not wait for a node.
	TraceImmediateClaims(pod *v1.Pod) []*v1.PersistentVolumeClaim
	// TraceCandidates returns the volumes that Filter holds against an unbound claim of the class.
	TraceCandidates(state fwk.CycleState, class string) []*v1.PersistentVolume
	// TraceOffer is the largest volume that a capacity offers the node, or nil.
	TraceOffer(capacity *storagev1.CSIStorageCapacity, node *v1.Node) *resource.Quantity
	// TraceScoredClaims reports what Score reads. The volume is empty if it has yet to be made.
	TraceScoredClaims(state fwk.CycleState, node string, report func(claim *v1.PersistentVolumeClaim, volume string, capacity int64))
}

var volumeBinding = explainer[volumeBindingPlugin]{
	name:           names.VolumeBinding,
	pure:           true,
	writesState:    true,
	cost:           bindingCost,
	rejected:       misfitClaims,
	scored:         scoredClaims,
	blamed:         blamedClaims,
	limitsReplicas: unlessSkipped[volumeBindingPlugin],
}

// claimWork is for holding a node against a claim's volume or class, whose topology upstream parses each time.
const claimWork = 20

func claimCost(plugin volumeBindingPlugin, v view, claim *v1.PersistentVolumeClaim) int {
	if claim.Spec.VolumeName != "" {
		return claimWork
	}
	return claimWork + len(plugin.TraceCandidates(v.state, volume.GetPersistentVolumeClaimClass(claim))) + len(v.capacities())
}

func bindingCost(plugin volumeBindingPlugin, v view) (units int) {
	for _, claim := range plugin.TraceClaims(v.state) {
		units += claimCost(plugin, v, claim)
	}
	return units
}

func (in *Inspector) capacities() []*storagev1.CSIStorageCapacity {
	return in.memo.capacities.get(func() []*storagev1.CSIStorageCapacity {
		all, _ := in.Profile.SharedInformerFactory().Storage().V1().CSIStorageCapacities().Lister().List(labels.Everything())
		return all
	})
}

// misfit is a claim that the node cannot serve.
type misfit struct {
	claim      *v1.PersistentVolumeClaim
	lacksSpace bool
}

// misfits is not whole if the work ran out.
func misfits(plugin volumeBindingPlugin, v view) (found []misfit, whole bool) {
	claims := plugin.TraceClaims(v.state)
	if len(claims) == 1 {
		return []misfit{{claims[0], slices.Contains(v.status.Reasons(), volumebinding.ErrReasonNotEnoughSpace)}}, true
	}
	for _, claim := range claims {
		if !v.Work.spend(claimCost(plugin, v, claim)) {
			return found, false
		}
		if reasons := plugin.TraceClaimConflicts(v.state, v.Pod, claim, v.node.Node()); len(reasons) > 0 {
			found = append(found, misfit{claim, slices.Contains(reasons, volumebinding.ErrReasonNotEnoughSpace)})
		}
	}
	return found, true
}

func misfitClaims(plugin volumeBindingPlugin, v view) (facts []schema.Evidence) {
	found, whole := misfits(plugin, v)
	if whole && len(found) == 0 {
		facts = v.unboundClaims(plugin.TraceClaims(v.state))
		for _, fact := range facts {
			fact.Volume.Problem = schema.ClaimsCompete
		}
	}
	for _, m := range found {
		fact, required := v.describeClaim(m.claim)
		fact.NodeHas = labelsFor(v.node.Node(), required...)
		if m.lacksSpace {
			addCapacity(plugin, v, m.claim, fact)
		} else if fact.Provisioner == volume.NotSupportedProvisioner {
			fact.Problem = schema.NoProvisioner
		}
		facts = append(facts, schema.Evidence{Volume: fact})
	}
	return facts
}

// addCapacity drops the topology, which the node meets.
func addCapacity(plugin volumeBindingPlugin, v view, claim *v1.PersistentVolumeClaim, fact *schema.Volume) {
	fact.Requires = ""
	fact.NodeHas = ""
	if !v.Work.spend(len(v.capacities())) {
		return
	}
	largest := int64(-1)
	for _, capacity := range v.capacities() {
		if capacity.StorageClassName != fact.Class {
			continue
		}
		if !v.Work.spend(2 * parseWork) {
			return
		}
		if offer := plugin.TraceOffer(capacity, v.node.Node()); offer != nil {
			largest = max(largest, offer.Value())
		}
	}
	shown := resources.Quantities(v1.ResourceStorage, storageAsked(claim), max(0, largest))
	fact.Problem = schema.NoCapacity
	fact.Asked = shown[0]
	if largest >= 0 {
		fact.Capacity = shown[1]
	}
}

func storageAsked(claim *v1.PersistentVolumeClaim) int64 {
	return resources.AmountIn(claim.Spec.Resources.Requests, v1.ResourceStorage)
}

func blamedClaims(plugin volumeBindingPlugin, v view) []schema.Evidence {
	switch v.phase {
	case schema.PreFilter:
		return immediateClaims(plugin, v)
	case schema.Filter:
		return causesOfMisfits(plugin, v)
	default:
		return v.unboundClaims(plugin.TraceClaims(v.state))
	}
}

func immediateClaims(plugin volumeBindingPlugin, v view) []schema.Evidence {
	facts := v.unusableClaims()
	if len(facts) > 0 {
		return facts // The plugin looked no further.
	}
	for _, claim := range plugin.TraceImmediateClaims(v.Pod) {
		facts = append(facts, schema.Evidence{Volume: v.describeImmediate(claim)})
		if claim.Spec.VolumeName == "" && len(facts) < maxFacts {
			facts = append(facts, v.nearVolumes(claim)...)
		}
	}
	return facts
}

func causesOfMisfits(plugin volumeBindingPlugin, v view) (facts []schema.Evidence) {
	found, _ := misfits(plugin, v)
	for _, m := range found {
		if m.claim.Spec.VolumeName == "" {
			facts = append(facts, v.nearVolumes(m.claim)...)
		} else if pv := v.volume(m.claim.Spec.VolumeName); pv != nil && unreachable(plugin, v, m.claim, pv) {
			fact, _ := v.describeClaim(m.claim)
			fact.Problem = schema.VolumeUnreachable
			facts = append(facts, schema.Evidence{Volume: fact})
		}
	}
	return facts
}

func unreachable(plugin volumeBindingPlugin, v view, claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) bool {
	if pv.Spec.CSI == nil && pv.Spec.Local == nil {
		// The plugin may translate its topology for a CSI driver, node by node.
		return v.noNode(claimWork, func(node fwk.NodeInfo) bool {
			return len(plugin.TraceClaimConflicts(v.state, v.Pod, claim, node.Node())) == 0
		})
	}
	terms := reachOf(pv)
	if len(terms) == 0 || !v.Work.spend(parseCost(terms...)) {
		return false
	}
	reaches := parse(terms...)
	var labelled v1.Node // The plugin shows a volume only a node's labels.
	return v.noNode(matchCost(terms...), func(node fwk.NodeInfo) bool {
		labelled.Labels = node.Node().Labels
		return reaches(&labelled)
	})
}

func (in *Inspector) unboundClaims(claims []*v1.PersistentVolumeClaim) (facts []schema.Evidence) {
	for _, claim := range claims {
		if !metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted) && in.Work.spend(lookupWork) {
			fact, _ := in.describeClaim(claim)
			facts = append(facts, schema.Evidence{Volume: fact})
		}
	}
	return facts
}

func scoredClaims(plugin volumeBindingPlugin, v view) (facts []schema.Evidence) {
	plugin.TraceScoredClaims(v.state, v.node.Node().Name, func(claim *v1.PersistentVolumeClaim, pv string, capacity int64) {
		if !v.Work.spend(lookupWork) {
			return
		}
		shown := resources.Quantities(v1.ResourceStorage, storageAsked(claim), capacity)
		facts = append(facts, schema.Evidence{VolumeUsage: &schema.VolumeUsage{
			Claim: Name(claim), Class: volume.GetPersistentVolumeClaimClass(claim), Volume: pv, Asked: shown[0], Capacity: shown[1],
		}})
	})
	return facts
}
