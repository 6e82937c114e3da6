package fix

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// No fix removes a gate: each belongs to a controller, which may enforce a quota with it.
var schedulingGates = proposer{plugin: names.SchedulingGates, nextStep: describeGateOwner}

const (
	kueuePrefix     = "kueue.x-k8s.io/"
	kueueQueueLabel = kueuePrefix + "queue-name"
)

func describeGateOwner(s proposalContext) string {
	var gates []string
	for _, gate := range s.pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	if !slices.ContainsFunc(gates, func(gate string) bool { return strings.HasPrefix(gate, kueuePrefix) }) {
		return fmt.Sprintf("Check the controller that should remove %s from the pod's scheduling gates. Removing a gate by hand bypasses its check or quota.", joinWords(gates))
	}
	queue := "its queue"
	if name := s.pod.Labels[kueueQueueLabel]; name != "" {
		queue = "the queue " + name
	}
	return fmt.Sprintf("Check the pod's Workload: it waits for Kueue to admit it through %s. Removing the gate by hand bypasses the queue's quota.", queue)
}
