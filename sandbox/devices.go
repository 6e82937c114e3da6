package sandbox

import (
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// pendingAllocations is upstream's tracker of claims, since 1.36.
type pendingAllocations interface {
	GetPendingAllocation(claim types.UID) *resourcev1.AllocationResult
	MaybeRemoveClaimPendingAllocation(claim types.UID, force bool) bool
}

// storeAllocations does PreBind's part for a placed pod. While an allocation is only pending, upstream turns away
// every other pod that shares the claim.
func (s *Sandbox) storeAllocations(profile framework.Framework, pod *v1.Pod) {
	for i := range pod.Spec.ResourceClaims {
		pending, ok := profile.SharedDRAManager().ResourceClaims().(pendingAllocations)
		name, _, _ := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		if !ok || name == nil {
			continue
		}
		claim, found := Get[*resourcev1.ResourceClaim](s, pod.Namespace, *name)
		if !found || pending.GetPendingAllocation(claim.UID) == nil {
			continue
		}
		claim = claim.DeepCopy()
		claim.Status.Allocation = pending.GetPendingAllocation(claim.UID)
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID})
		claim.Finalizers = append(claim.Finalizers, resourcev1.Finalizer)
		s.Apply(claim)
		pending.MaybeRemoveClaimPendingAllocation(claim.UID, true)
	}
}
