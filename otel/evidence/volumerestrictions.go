package evidence

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type restrictionsPlugin interface {
	fwk.Plugin
	// TraceExclusiveClaims names the pod's ReadWriteOncePod claims.
	TraceExclusiveClaims(state fwk.CycleState) sets.Set[string]
	// TraceIsRestricted says that the volume is of a kind that can conflict.
	TraceIsRestricted(volume *v1.Volume) bool
	TraceConflicts(volume *v1.Volume, other *v1.Pod) bool
}

var volumeRestrictions = explainer[restrictionsPlugin]{
	name:           names.VolumeRestrictions,
	pure:           true,
	cost:           diskCost,
	rejected:       volumeUsers,
	blamed:         func(_ restrictionsPlugin, v view) []schema.Evidence { return v.unusableClaims() },
	limitsReplicas: unlessSkipped[restrictionsPlugin],
}

func diskCost(plugin restrictionsPlugin, v view) (units int) {
	for i := range v.Pod.Spec.Volumes {
		if v.node != nil && plugin.TraceIsRestricted(&v.Pod.Spec.Volumes[i]) {
			units += len(v.node.GetPods())
		}
	}
	return units + len(v.Pod.Spec.Volumes)/4
}

func volumeUsers(plugin restrictionsPlugin, v view) []schema.Evidence {
	claims := sets.List(plugin.TraceExclusiveClaims(v.state))
	facts := append(diskUsers(plugin, v), v.memo.claimUsers.get(func() []schema.Evidence { return v.claimUsers(claims) })...)
	for _, nominated := range v.nominated {
		for _, claim := range claims {
			if pod := nominated.GetPod(); v.Work.spend(1) && mounts(pod, claim) {
				user := &schema.VolumeUser{Claim: pod.Namespace + "/" + claim, Pod: Name(pod), Node: v.node.Node().Name, State: schema.HolderNominated}
				facts = append(facts, schema.Evidence{VolumeUser: user})
			}
		}
	}
	return facts
}

func diskUsers(plugin restrictionsPlugin, v view) (facts []schema.Evidence) {
	if !v.Work.spend(diskCost(plugin, v)) {
		return nil
	}
	for i := range v.Pod.Spec.Volumes {
		disk := &v.Pod.Spec.Volumes[i]
		if !plugin.TraceIsRestricted(disk) {
			continue
		}
		for _, info := range v.node.GetPods() {
			if pod := info.GetPod(); plugin.TraceConflicts(disk, pod) {
				user := &schema.VolumeUser{Volume: disk.Name, Pod: Name(pod), Node: v.node.Node().Name, State: v.holderState(pod)}
				if slices.Contains(v.nominated, info) {
					user.State = schema.HolderNominated
				}
				facts = append(facts, schema.Evidence{VolumeUser: user})
				break
			}
		}
	}
	return facts
}

// claimUsers are the same for every node.
func (in *Inspector) claimUsers(claims []string) (facts []schema.Evidence) {
	for _, claim := range claims {
		user := &schema.VolumeUser{Claim: in.Pod.Namespace + "/" + claim}
		if !in.Profile.SnapshotSharedLister().StorageInfos().IsPVCUsedByPods(user.Claim) {
			continue
		}
		if pod := in.userOf(claim, user.Claim); pod != nil {
			user.Pod = Name(pod)
			user.Node = pod.Spec.NodeName
			user.State = in.holderState(pod)
		}
		facts = append(facts, schema.Evidence{VolumeUser: user})
	}
	return facts
}

func (in *Inspector) userOf(claim, key string) *v1.Pod {
	for _, node := range in.allNodes() {
		if !in.Work.spend(1) {
			break
		}
		if node.GetPVCRefCounts()[key] == 0 || !in.Work.spend(len(node.GetPods())) {
			continue
		}
		for _, info := range node.GetPods() {
			if pod := info.GetPod(); pod.Namespace == in.Pod.Namespace && mounts(pod, claim) {
				return pod
			}
		}
	}
	return nil
}

func mounts(pod *v1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
}
