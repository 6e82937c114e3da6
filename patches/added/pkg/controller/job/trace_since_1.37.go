package job

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (jm *Controller) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], _ clock.Clock) {
	jm.orphanQueue.ShutDown()
	jm.queue.ShutDown()
	jm.queue = newQueue("Job", jm.processNextWorkItem)
}
