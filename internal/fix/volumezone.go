package fix

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/sandbox"
)

// A volume cannot move, so only a new node in its zone fixes the rejection of a node.
var volumeZone = proposer{plugin: names.VolumeZone, forPod: proposeClaimFixes, nextStep: describeMissingVolume, newNodeHelps: alwaysTrue}

// getClaimTopology returns, by key, the node label values that the PV of claim allows or, without a PV, its class.
func (c *clusterState) getClaimTopology(claim *v1.PersistentVolumeClaim) map[string][]string {
	allowed := map[string][]string{}
	if pv, isBound := sandbox.Get[*v1.PersistentVolume](c.Sandbox, "", claim.Spec.VolumeName); isBound {
		if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			allowed = getAllowedValues(affinity.Required.NodeSelectorTerms)
		}
		if zones := cmp.Or(pv.Labels[v1.LabelFailureDomainBetaZone], pv.Labels[v1.LabelTopologyZone]); zones != "" {
			allowed[v1.LabelTopologyZone] = strings.Split(zones, "__")
		}
	} else if class := c.getClass(claim); class != nil {
		for _, term := range class.AllowedTopologies {
			for _, r := range term.MatchLabelExpressions {
				allowed[r.Key] = append(allowed[r.Key], r.Values...)
			}
		}
	}
	return allowed
}
