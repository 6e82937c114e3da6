package fix

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// It is the first plugin to notice a missing claim.
var volumeRestrictions = proposer{plugin: names.VolumeRestrictions, forNode: deleteVolumeUsers, forPod: proposeClaimFixes, nextStep: describeVolumeConflict}

func getVolumeUsers(s proposalContext) []*schema.VolumeUser {
	return filterEvidence(s.evidence, func(e schema.Evidence) *schema.VolumeUser { return e.VolumeUser })
}

func deleteVolumeUsers(s proposalContext) []plan {
	var users []*v1.Pod
	for _, user := range getVolumeUsers(s) {
		users = append(users, s.getPodByFullName(user.Pod))
	}
	return s.proposeDeletion(users...)
}

func describeVolumeConflict(s proposalContext) string {
	for _, user := range getVolumeUsers(s) {
		if user.Pod != "" {
			return fmt.Sprintf("Give the pod a volume of its own: it cannot share that of pod %s, and stopping that pod interrupts its service.", user.Pod)
		}
	}
	return describeMissingVolume(s)
}
