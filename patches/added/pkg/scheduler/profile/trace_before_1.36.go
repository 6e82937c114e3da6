package profile

import "k8s.io/client-go/tools/events"

type eventRecorder = events.EventRecorder
