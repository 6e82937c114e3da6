package observer

import (
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// The scheduler binds a pod's volumes and allocates its devices before it binds the pod, and they then fit one node
// only. It usually shows its choice even earlier, as a nomination. Where that feature is off, claimHistory has the
// claims as they were.

// maxClaimAge is above the ten minutes for which the scheduler waits for a volume.
const maxClaimAge = 15 * time.Minute

type claimName struct {
	isDevice        bool
	namespace, name string
}

// unboundClaim undoes the binding of a claim, which began at a time.
type unboundClaim struct {
	boundAt  time.Time
	versions []version
}

type claimHistory map[claimName]unboundClaim

// note takes nil for the version before, if the object is new.
func (h claimHistory) note(before, after sandbox.Object, at time.Time) {
	name, isBound := boundClaim(after)
	if _, wasBound := boundClaim(before); !isBound || wasBound {
		return
	}
	earlier := version{object: before}
	if before == nil {
		if _, isVolume := after.(*v1.PersistentVolume); !isVolume {
			return // It was never unbound.
		}
		earlier = version{object: after, absent: true}
	}
	claim, found := h[name]
	if !found {
		claim.boundAt = at
	}
	claim.versions = append(claim.versions, earlier)
	h[name] = claim
}

// boundClaim names the claim that an object is, or that it is bound to.
func boundClaim(object sandbox.Object) (name claimName, isBound bool) {
	switch o := object.(type) {
	case *v1.PersistentVolumeClaim:
		return claimName{namespace: o.Namespace, name: o.Name}, o.Spec.VolumeName != "" || o.Annotations[volume.AnnSelectedNode] != ""
	case *v1.PersistentVolume:
		if claim := o.Spec.ClaimRef; claim != nil {
			return claimName{namespace: claim.Namespace, name: claim.Name}, true
		}
	case *resourcev1.ResourceClaim:
		return claimName{isDevice: true, namespace: o.Namespace, name: o.Name}, o.Status.Allocation != nil
	}
	return claimName{}, false
}

// take returns the earlier versions of what the scheduler bound while a pod waited. Later pods of the same claims
// found them bound, and get nothing.
func (h claimHistory) take(cluster *sandbox.Sandbox, w *waitingPod) (versions []version) {
	if len(h) == 0 {
		return nil
	}
	for _, name := range claimsOf(w.pod) {
		claim, found := h[name]
		if found && !claim.boundAt.Before(w.since) && (name.isDevice || waitsForConsumer(cluster, name)) {
			versions = append(versions, claim.versions...)
		}
		delete(h, name)
	}
	return versions
}

func claimsOf(pod *v1.Pod) (names []claimName) {
	for _, name := range kube.GetPVCNames(pod) {
		names = append(names, claimName{namespace: pod.Namespace, name: name})
	}
	for i := range pod.Spec.ResourceClaims {
		if name, _, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i]); err == nil && name != nil {
			names = append(names, claimName{isDevice: true, namespace: pod.Namespace, name: *name})
		}
	}
	return names
}

// waitsForConsumer is false for a claim that a controller binds, before the pod is tried.
func waitsForConsumer(cluster *sandbox.Sandbox, name claimName) bool {
	claim, found := sandbox.Get[*v1.PersistentVolumeClaim](cluster, name.namespace, name.name)
	if !found {
		return false
	}
	class, _ := sandbox.Get[*storagev1.StorageClass](cluster, "", volume.GetPersistentVolumeClaimClass(claim))
	return kube.WaitsForFirstConsumer(class)
}

func (h claimHistory) expire(now time.Time) {
	maps.DeleteFunc(h, func(_ claimName, claim unboundClaim) bool { return now.Sub(claim.boundAt) > maxClaimAge })
}
