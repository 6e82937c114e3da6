package profile

import (
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
)

type eventRecorder = events.EventRecorderLogger

func (r tracedRecorder) WithLogger(logger klog.Logger) eventRecorder {
	return traceEvents(r.hooks, r.eventRecorder.WithLogger(logger))
}
