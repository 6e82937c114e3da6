package statefulset

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (ssc *StatefulSetController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], clock clock.Clock) {
	ssc.clock = clock
	ssc.queue.ShutDown()
	ssc.queue = newQueue("StatefulSet", ssc.processNextWorkItem)
}
