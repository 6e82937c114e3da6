package deployment

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (dc *DeploymentController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], _ clock.Clock) {
	dc.queue.ShutDown()
	dc.queue = newQueue("Deployment", dc.processNextWorkItem)
}
