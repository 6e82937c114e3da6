package evidence

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// Request is the pod's request as NodeResourcesFit checks it, without the resources that it is told to ignore:
// what a full node is short of. It is nil if that plugin did not run, and for a resize, which asks only for more.
func (in *Inspector) Request() []hook.Shortfall {
	fit, ok := in.Profile.getPlugin(names.NodeResourcesFit).(fitPlugin)
	if ok && in.request == nil && in.Pod.Spec.NodeName == "" {
		in.request = sortedShortfalls(fit.TraceShortfalls(in.State, in.Pod, fullNodeFor(in.Pod)))
	}
	return in.request
}

// fullNodeFor has one of each extended resource that the pod names, in use. Of a node with none, Fit would leave
// a resource that a DeviceClass maps to DynamicResources.
func fullNodeFor(pod *v1.Pod) *framework.NodeInfo {
	var one framework.Resource
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for name := range container.Resources.Requests {
			if util.IsScalarResourceName(name) {
				one.SetScalar(name, 1)
			}
		}
	}
	return &framework.NodeInfo{Allocatable: &one, Requested: &one}
}
