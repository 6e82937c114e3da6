package nodevolumelimits

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// TraceCounts runs Filter on a copy of the plugin, which alone reports what it counted.
func (pl *CSILimits) TraceCounts(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo, report func(driver string, limit int64, inUse, added int)) {
	reporting := *pl
	reporting.traceDriver = report
	reporting.Filter(ctx, state, pod, node)
}

// traceCounts keeps the maps from the callback. Passing them would move them to the heap in every call of Filter.
func (pl *CSILimits) traceCounts(limits map[string]int64, inUse, added map[string]int) {
	for driver, count := range added {
		if limit, limited := limits[driver]; limited {
			pl.traceDriver(driver, limit, inUse[driver], count)
		}
	}
}
