package evidence_test

import (
	"testing"

	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestDeferredPodScheduling(t *testing.T) {
	cluster := []string{
		nodeWith("a", "", "podPreemptionPolicy: {disableResizePreemption: [example.test/autoscaler]}", roomy),
		node("b", ""),
		object("v1", "Pod", "subject", "", "spec: {nodeName: a, containers: [{name: app}]}, status: {conditions: [{type: PodResizePending, status: 'True', reason: Deferred}]}"),
	}
	for name, want := range map[string]string{
		"a": "preemption for a resize is disabled on the node, by example.test/autoscaler",
		"b": "nodeName wants metadata.name In (a), but the node has metadata.name=b",
	} {
		t.Run(name, func(t *testing.T) {
			got := filterDirectly(t, "DeferredPodScheduling", cluster, name, "InPlacePodVerticalScalingSchedulerPreemption")
			sandboxtest.Equal(t, "facts", got, []string{want})
		})
	}
}
