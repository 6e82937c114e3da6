package replicaset

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (rsc *ReplicaSetController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], clock clock.Clock) {
	rsc.clock = clock
	rsc.queue.ShutDown()
	rsc.queue = newQueue(rsc.Kind, rsc.processNextWorkItem)
}
