package ephemeral

import (
	"context"

	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

func (ec *ephemeralController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], _ clock.Clock) {
	ec.recorder = &record.FakeRecorder{}
	ec.queue.ShutDown()
	ec.queue = newQueue("Pod", ec.processNextWorkItem)
}
