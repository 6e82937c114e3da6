package volumezone

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

func (pl *VolumeZone) TraceZones(state fwk.CycleState) (zones []hook.VolumeZone) {
	if s, err := getStateData(state); err == nil {
		for _, t := range s.podPVTopologies {
			zones = append(zones, hook.VolumeZone{Volume: t.pvName, Key: t.key, StableKey: translateToGALabel(t.key), Values: t.values})
		}
	}
	return zones
}
