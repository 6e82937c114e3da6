package disruption

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (dc *DisruptionController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], _ clock.Clock) {
	dc.recheckQueue.ShutDown()
	dc.stalePodDisruptionQueue.ShutDown()
	dc.queue.ShutDown()
	dc.queue = newQueue("PodDisruptionBudget", dc.processNextWorkItem)
}
