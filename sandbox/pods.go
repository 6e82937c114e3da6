package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/internal/kube"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// Pending returns the pods that have no node, oldest first. They must not be changed.
func (s *Sandbox) Pending() []*v1.Pod {
	return slices.SortedFunc(maps.Values(s.pending), compareAge)
}

func compareAge(a, b *v1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

// Unbind applies a Pending copy of a pod that has or had a node, as if it had just been created. Devices that it
// alone held are free again. Its volumes stay where they are.
func (s *Sandbox) Unbind(pod *v1.Pod) {
	if len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil {
		for _, claim := range List[*resourcev1.ResourceClaim](s) {
			if claim.Namespace == pod.Namespace {
				s.release(claim, pod)
			}
		}
	}
	pending := pod.DeepCopy()
	pending.DeletionTimestamp = nil
	pending.DeletionGracePeriodSeconds = nil
	pending.Spec.NodeName = ""
	pending.Status = v1.PodStatus{Phase: v1.PodPending, ResourceClaimStatuses: pending.Status.ResourceClaimStatuses}
	s.Apply(pending)
}

// release does what the controller of claims does when a pod is gone.
func (s *Sandbox) release(claim *resourcev1.ResourceClaim, pod *v1.Pod) {
	isPod := func(consumer resourcev1.ResourceClaimConsumerReference) bool { return consumer.UID == pod.UID }
	switch {
	case claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true" && metav1.IsControlledBy(claim, pod):
		s.Delete(claim) // The scheduler made it, and would make another.
	case slices.ContainsFunc(claim.Status.ReservedFor, isPod):
		claim = claim.DeepCopy()
		claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, isPod)
		if len(claim.Status.ReservedFor) == 0 {
			claim.Status = resourcev1.ResourceClaimStatus{}
		}
		s.Apply(claim)
	}
}

// members returns the pods that are scheduled with a Pending pod, itself included.
func (s *Sandbox) members(pod *v1.Pod) (members []*v1.Pod) {
	group := groupOf(pod)
	if group == "" {
		return []*v1.Pod{pod}
	}
	for _, other := range s.pending {
		if other.Namespace == pod.Namespace && groupOf(other) == group && other.DeletionTimestamp == nil && s.Serves(other.Spec.SchedulerName) {
			members = append(members, other)
		}
	}
	slices.SortFunc(members, compareAge)
	return members
}

// groupOf is empty for a pod that is scheduled by itself.
func groupOf(pod *v1.Pod) string {
	if !utilfeature.DefaultFeatureGate.Enabled(features.GenericWorkload) {
		return ""
	}
	return hook.PodGroupOf(pod)
}

// podChanged keeps Pending pods out of the queue, where any change might wake them. The scheduler knows only of
// their nominations.
func (s *Sandbox) podChanged(before, after *v1.Pod) {
	// The cache fails only for a pod that it has already, or that it lacks, and the store knows which it has.
	if before != nil && !kube.IsTerminal(before) {
		if before.Spec.NodeName != "" {
			_ = s.cache.RemovePod(klog.Logger{}, before)
		} else {
			delete(s.pending, before.UID)
			s.scheduler.SchedulingQueue.DeleteNominatedPodIfExists(before)
		}
		if after == nil || after.UID != before.UID || after.Spec.NodeName != "" {
			s.tracer.forget(before)
		}
	}
	if after != nil && !kube.IsTerminal(after) {
		if after.Spec.NodeName != "" {
			_ = s.cache.AddPod(klog.Logger{}, after)
		} else {
			s.pending[after.UID] = after
			s.nominate(after)
		}
	}
}
