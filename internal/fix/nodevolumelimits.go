package fix

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var nodeVolumeLimits = proposer{
	plugin:       names.NodeVolumeLimits,
	forNode:      detachVolumes,
	forPod:       proposeClaimFixes,
	nextStep:     describeMissingVolume,
	lastResort:   describeAttachLimit,
	newNodeHelps: alwaysTrue,
}

// detachVolumes proposes deleting the lowest-priority pods that have PVCs.
func detachVolumes(s proposalContext) (plans []plan) {
	excess := 1
	for _, limit := range filterEvidence(s.evidence, func(e schema.Evidence) *schema.AttachLimit { return e.AttachLimit }) {
		excess = max(excess, limit.InUse+limit.Added-int(limit.Limit))
	}
	users := slices.DeleteFunc(s.listEvictablePods(), func(pod *v1.Pod) bool { return len(kube.GetPVCNames(pod)) == 0 })
	for start := range min(len(users), maxVictims) {
		detachedCount := 0
		for i, user := range users[start:] {
			detachedCount += len(kube.GetPVCNames(user))
			if detachedCount >= excess {
				plans = append(plans, s.proposeDeletion(users[start:start+i+1]...)...)
				break
			}
		}
	}
	return plans
}

func describeAttachLimit(s proposalContext) string {
	if s.node == nil {
		return ""
	}
	return "Move a pod with volumes off " + s.node.Name + ", or replace that node by one that can attach more."
}
