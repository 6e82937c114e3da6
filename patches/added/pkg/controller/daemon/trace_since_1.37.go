package daemon

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (dsc *DaemonSetsController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], clock clock.Clock) {
	dsc.failedPodsBackoff.Clock = clock
	dsc.queue.ShutDown()
	dsc.queue = newQueue("DaemonSet", dsc.processNextWorkItem)
	dsc.nodeUpdateQueue.ShutDown()
	dsc.nodeUpdateQueue = newQueue("Node", dsc.processNextNodeUpdate)
}
