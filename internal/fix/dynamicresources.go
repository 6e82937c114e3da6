package fix

import (
	"encoding/json"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

var dynamicResources = proposer{
	plugin:       names.DynamicResources,
	forNode:      freeDevices,
	nextStep:     describeMissingDevices,
	newNodeHelps: alwaysTrue,
}

// getDevicesByNode returns a key for each node that is equal for equal devices, or nil if the pod claims none.
func (s proposalContext) getDevicesByNode() map[string]string {
	devices := map[string]string{}
	if len(s.pod.Spec.ResourceClaims) == 0 {
		return nil
	}
	for _, slice := range listSorted[*resourcev1.ResourceSlice](s.clusterState) {
		if spec := slice.Spec; spec.NodeName != nil && len(spec.Devices) > 0 {
			attributes, _ := json.Marshal(spec.Devices[0].Attributes) // They came from the API.
			devices[*spec.NodeName] += fmt.Sprintf("%d of %s %s;", len(spec.Devices), spec.Driver, attributes)
		}
	}
	return devices
}

// freeDevices proposes deleting the first one, two and three evictable pods that have ResourceClaims.
func freeDevices(s proposalContext) (plans []plan) {
	consumers := slices.DeleteFunc(s.listEvictablePods(), func(pod *v1.Pod) bool { return len(pod.Spec.ResourceClaims) == 0 })
	for i := range min(len(consumers), maxVictims) {
		plans = append(plans, s.proposeDeletion(consumers[:i+1]...)...)
	}
	return plans
}

func describeMissingDevices(s proposalContext) string {
	evidence := slices.Concat(s.evidence, s.cycle.Underlying, s.cycle.Evidence)
	for _, item := range filterEvidence(evidence, func(e schema.Evidence) *schema.DeviceClaim { return e.DeviceClaim }) {
		if _, exists := sandbox.Get[*resourcev1.DeviceClass](s.Sandbox, "", item.Class); item.Class != "" && !exists {
			return fmt.Sprintf("Install the driver that brings DeviceClass %s, which does not exist.", item.Class)
		}
	}
	switch {
	case s.node == nil:
		return "Check that the pod's ResourceClaims, their templates and their DeviceClasses exist."
	case len(sandbox.List[*resourcev1.ResourceSlice](s.Sandbox)) == 0:
		return "Install the devices' driver, or find out why it publishes no ResourceSlice."
	}
	return "Check the selectors and counts of the pod's ResourceClaims against the devices that are free."
}
