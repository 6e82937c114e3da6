package cluster_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestCompareWithCondition(t *testing.T) {
	const message = "0/3 nodes are available: 1 Insufficient example.invalid/gpu, 2 Insufficient cpu."
	pod := &v1.Pod{Status: v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, Message: message}}}}
	three := report.NodeCounts{Reported: 3, Replayed: 3}
	for outcome, expected := range map[*sandbox.Outcome]report.Check{
		{Message: message}: {Agreement: report.Equal},
		{Node: "a"}:        {Agreement: report.Differs},
		{Message: message + " preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod."}: {Agreement: report.SameRejections, Nodes: three},
		{Message: "0/4 nodes are available: 1 Insufficient example.invalid/gpu, 3 Insufficient cpu."}: {
			Agreement: report.Differs,
			Nodes:     report.NodeCounts{Reported: 3, Replayed: 4},
			Reasons:   []report.ReasonCounts{{Reason: "Insufficient cpu", NodeCounts: report.NodeCounts{Reported: 2, Replayed: 3}}},
		},
		{Message: `0/3 nodes are available: persistentvolumeclaim "data" not found.`}: {Agreement: report.Differs, Nodes: three, Reasons: []report.ReasonCounts{
			{Reason: "Insufficient cpu", NodeCounts: report.NodeCounts{Reported: 2}},
			{Reason: "Insufficient example.invalid/gpu", NodeCounts: report.NodeCounts{Reported: 1}},
			{Reason: `persistentvolumeclaim "data" not found`, NodeCounts: report.NodeCounts{Replayed: 3}},
		}},
	} {
		expected.Reported = message
		expected.Replayed = outcome.Message
		Equal(t, outcome.Message, cluster.CompareWithCondition(pod, *outcome), expected)
	}
	Equal(t, "with no condition", cluster.CompareWithCondition(&v1.Pod{}, sandbox.Outcome{Message: message}), report.Check{})
}
