package persistentvolume

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

func (ctrl *PersistentVolumeController) TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], _ clock.Clock) {
	initialized := false
	synchronously := func(processNext func(context.Context) bool) func(context.Context) bool {
		return func(ctx context.Context) bool {
			if !initialized {
				initialized = true
				ctrl.initializeCaches(klog.FromContext(ctx), ctrl.volumeLister, ctrl.claimLister)
			}
			defer ctrl.runningOperations.WaitForCompletion()
			return processNext(ctx)
		}
	}
	ctrl.claimQueue.ShutDown()
	ctrl.claimQueue = newQueue("PersistentVolumeClaim", synchronously(ctrl.processNextClaimWorkItem))
	ctrl.volumeQueue.ShutDown()
	ctrl.volumeQueue = newQueue("PersistentVolume", synchronously(ctrl.processNextVolumeWorkItem))
}
