package placement_test

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/diagnose/placement"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func TestExplainImbalance(t *testing.T) {
	for name, test := range map[string]struct {
		change       func(b *st.NodeWrapper)
		podsInB      int
		expectedText string
	}{
		"even":     {change: func(*st.NodeWrapper) {}, podsInB: 3},
		"cordoned": {change: func(b *st.NodeWrapper) { b.Unschedulable(true) }, expectedText: "No node of b takes a pod now: it is blocked by a cordon (1 node)."},
		"small":    {change: func(b *st.NodeWrapper) { b.Status.Allocatable = cluster.Resources("cpu=500m pods=9") }, expectedText: "it is short of cpu (1 node)."},
		"discouraged": {
			change:       func(b *st.NodeWrapper) { b.Taints([]v1.Taint{{Key: "spot", Effect: v1.TaintEffectPreferNoSchedule}}) },
			expectedText: "below a-1, mostly by TaintToleration.",
		},
		"new": {
			change:       func(b *st.NodeWrapper) { b.CreationTimestamp = metav1.NewTime(time.Now()) },
			expectedText: "Nothing keeps pods out of b now: one that is scheduled again can go there. Its nodes are all newer than the pods.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := sandboxtest.NewWith(t, sandbox.Options{Level: schema.Full, Thorough: true})
			b := cluster.Node("b-1", "cpu=8").Label(v1.LabelTopologyZone, "b")
			test.change(b)
			c.Nodes(cluster.Node("a-1", "cpu=8").Label(v1.LabelTopologyZone, "a").Label("pool", "web"), b)
			var pods []*v1.Pod
			var nodes []string
			for i := range 4 + test.podsInB {
				nodes = append(nodes, []string{"a-1", "b-1"}[i/4])
				c.Pods(cluster.Pod(fmt.Sprint("p", i), "cpu=1").Node(nodes[i]))
				pods = append(pods, c.Pod(fmt.Sprint("p", i)))
			}

			counts := placement.CountByDomain(c.Sandbox, nodes)
			sandboxtest.Equal(t, "zones", counts.Zones, []report.Domain{{Name: "a", Pods: 4, Nodes: 1}, {Name: "b", Pods: test.podsInB, Nodes: 1}})
			sandboxtest.Equal(t, "the first pool", counts.Pools[0], report.Domain{Name: "web", Pods: 4, Nodes: 1})
			imbalance, err := placement.ExplainImbalance(c.Sandbox, counts.Zones, pods, nil)
			if err != nil {
				t.Fatal(err)
			}
			sandboxtest.Equal(t, "whether there is an imbalance", imbalance != nil, test.expectedText != "")
			if imbalance != nil {
				sandboxtest.Equal(t, "the zone and the pod", []string{imbalance.Zone, imbalance.Pod}, []string{"b", "default/p3"})
				sandboxtest.Contains(t, imbalance.Text, test.expectedText)
			}
			sandboxtest.Equal(t, "Pending pods afterwards", len(c.Pending()), 0)
		})
	}
}
