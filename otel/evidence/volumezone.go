package evidence

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type volumeZonePlugin interface {
	fwk.FilterPlugin
	TraceZones(state fwk.CycleState) []hook.VolumeZone
}

var volumeZone = explainer[volumeZonePlugin]{
	name:     names.VolumeZone,
	pure:     true,
	cost:     func(plugin volumeZonePlugin, v view) int { return len(plugin.TraceZones(v.state)) },
	rejected: wrongZones,
	blamed:   blamedZones,
}

func wrongZones(plugin volumeZonePlugin, v view) (facts []schema.Evidence) {
	for _, zone := range plugin.TraceZones(v.state) {
		if has, inZone := zoneOf(v.node.Node(), zone); !inZone && v.Work.spend(lookupWork) {
			fact := v.describeZone(zone)
			fact.NodeHas = has
			facts = append(facts, schema.Evidence{Volume: fact})
		}
	}
	return facts
}

func blamedZones(plugin volumeZonePlugin, v view) (facts []schema.Evidence) {
	if v.phase == schema.PreFilter {
		return v.withoutVolumes()
	}
	zones := plugin.TraceZones(v.state)
	for _, zone := range zones {
		reaches := func(node fwk.NodeInfo) bool {
			// The plugin lets a node pass that has no zone at all.
			has, inZone := zoneOf(node.Node(), zone)
			return inZone || has == "" && plugin.Filter(quiet, v.state, v.Pod, node).IsSuccess()
		}
		if v.noNode(len(zones), reaches) {
			fact := v.describeZone(zone)
			fact.Problem = schema.VolumeUnreachable
			facts = append(facts, schema.Evidence{Volume: fact})
		}
	}
	return facts
}

// withoutVolumes gives the claims whose volume the plugin could not look at.
func (v view) withoutVolumes() []schema.Evidence {
	facts := v.unusableClaims()
	for _, c := range v.podClaims() {
		if c.problem != "" {
			continue
		}
		if fact, _ := v.describeClaim(c.claim); fact.Problem == schema.VolumeMissing {
			facts = append(facts, schema.Evidence{Volume: fact})
		}
	}
	return facts
}

// zoneOf gives the node's label.
func zoneOf(node *v1.Node, zone hook.VolumeZone) (has string, inZone bool) {
	has = cmp.Or(label(node, zone.Key), label(node, zone.StableKey))
	_, value, labelled := strings.Cut(has, "=")
	return has, labelled && zone.Values.Has(value)
}

func (in *Inspector) describeZone(zone hook.VolumeZone) *schema.Volume {
	required := v1.NodeSelectorRequirement{Key: zone.Key, Operator: v1.NodeSelectorOpIn, Values: sets.List(zone.Values)}
	fact := &schema.Volume{Volume: zone.Volume, Requires: describeRequirement(required)}
	if pv := in.volume(zone.Volume); pv != nil && pv.Spec.ClaimRef != nil {
		fact.Claim = pv.Spec.ClaimRef.Namespace + "/" + pv.Spec.ClaimRef.Name
	}
	return fact
}
