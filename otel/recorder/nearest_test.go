package recorder_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	node = cluster.Node
	pod  = cluster.Pod
)

const (
	arch = v1.LabelArchStable
	zone = v1.LabelTopologyZone
)

func taint(key, value string) []v1.Taint {
	return []v1.Taint{{Key: key, Value: value, Effect: v1.TaintEffectNoSchedule}}
}

func listed(c *schema.Cycle) (names []string) {
	for _, node := range c.RejectedNodes {
		names = append(names, node.Node)
	}
	return names
}

func TestASelectedNodeLeads(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 5 {
		c.Nodes(node(fmt.Sprint("a-gpu-", i), "cpu=4").Label(arch, "amd64").Label("pool", "gpu").Taints(taint("gpu", "present")))
	}
	c.Nodes(node("b-general", "cpu=4").Label(arch, "amd64").Label("pool", "general"))
	c.Nodes(node("c-arm", "cpu=4").Label(arch, "arm64").Label(zone, "z1").Taints(taint("arch", "arm64")))
	cycle := c.Cycle(pod("subject", "cpu=1").NodeSelector(map[string]string{arch: "arm64"}))

	Equal(t, "the nearest", cycle.RejectedNodes[0].Evidence[0].Taint, &schema.Taint{Key: "arch", Value: "arm64", Effect: "NoSchedule"})
	Equal(t, "its zone", cycle.Causes[0].Zones, []schema.PlaceCount{{Name: "z1", Nodes: 1}})
	Equal(t, "the other cause", cycle.Causes[1:], []schema.Cause{{
		Plugin: "NodeAffinity", Unselected: true, Count: 6, Nearest: "b-general",
		Pools: []schema.PlaceCount{{Name: "gpu", Nodes: 5}, {Name: "general", Nodes: 1}},
	}})
	Equal(t, "the main plugin", cycle.MainPlugin, "TaintToleration")
	Contains(t, cycle.Summary, "No node of 7 fits. Nearest is c-arm: taint arch=arm64:NoSchedule", "the pod does not select 6")
	if strings.Contains(cycle.Summary, "gpu") {
		t.Errorf("the summary names what the pod rules out: %s", cycle.Summary)
	}
}

func TestTheOrderOfNearness(t *testing.T) {
	c := New(t, schema.Detail)
	web := func(name, amounts string) *st.NodeWrapper { return node(name, amounts).Label("tier", "web") }
	const controlPlane = "node-role.kubernetes.io/control-plane"
	c.Nodes(
		node("a-unselected", "cpu=9"),
		web("b-control-plane", "cpu=9").Label(controlPlane, "").Taints(taint(controlPlane, "")),
		web("c-reserved-and-short", "cpu=1").Taints(taint("team", "a")),
		web("d-reserved", "cpu=9").Taints(taint("team", "a")),
		web("e-far", "cpu=1"),
		web("f-near", "cpu=3"),
	)
	cycle := c.Cycle(pod("subject", "cpu=4").NodeSelector(map[string]string{"tier": "web"}))
	Equal(t, "the order", listed(cycle), []string{"f-near", "e-far", "d-reserved", "c-reserved-and-short", "b-control-plane", "a-unselected"})
	Equal(t, "what else a node fails", cycle.RejectedNodes[3].AlsoFails, []schema.FilterFailure{{Plugin: "NodeResourcesFit", Reason: "Insufficient cpu"}})
}

func TestEachTaintIsACause(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 30 {
		c.Nodes(node(fmt.Sprintf("n%02d", i), "cpu=4").Taints(taint("team", []string{"a", "b"}[i/29])))
	}
	cycle := c.Cycle(pod("subject", ""))
	Equal(t, "counts", []int{len(cycle.Rejections), len(cycle.Causes), cycle.Causes[0].Count, cycle.Causes[1].Count}, []int{1, 2, 29, 1})
	Contains(t, cycle.Causes[1].Obstacle, "team=b")
	Equal(t, "listed", listed(cycle), []string{"n00", "n01", "n02", "n29"})
}

func TestOfUnselectedNodesTheOneThatMissesLeastLeads(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 10 {
		c.Nodes(node(fmt.Sprint("n", i), "cpu=4"))
	}
	c.Nodes(node("z", "cpu=4").Label(arch, "arm64"))
	cycle := c.Cycle(pod("subject", "").NodeSelector(map[string]string{arch: "arm64", "disk": "ssd"}))
	Contains(t, cycle.Summary, "The pod selects no node. Nearest is z: ", "disk=ssd")
}

func withHostPort(p *st.PodWrapper) *st.PodWrapper {
	p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	return p
}

// By resources alone the last node is the furthest, but it alone fails nothing else.
func TestTheNearestIsFoundAcrossFilters(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 500 {
		c.Nodes(node(fmt.Sprintf("n%03d", i), "cpu=3").Label(zone, "a"))
	}
	c.Nodes(node("with-cache", "cpu=1").Label(zone, "b"))
	c.Pods(pod("cache", "").Label("app", "cache").Node("with-cache"))
	cycle := c.Cycle(pod("subject", "cpu=4").PodAffinityIn("app", zone, []string{"cache"}, st.PodAffinityWithRequiredReq))
	Equal(t, "listed", listed(cycle), []string{"with-cache", "n000", "n001"})
	Equal(t, "stopped short", cycle.StoppedShort, false)
}

func TestTheSummaryHasEachFilterThatTheNearestFails(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=1"))
	c.Pods(withHostPort(pod("proxy", "cpu=1")).Node("a"))
	Contains(t, c.Cycle(withHostPort(pod("subject", "cpu=1"))).Summary, "host port 80/TCP is held by default/proxy; also, cpu is 1 short")
}

func TestACostlyPodsSearchStopsShortAndSaysSo(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 200 {
		c.Nodes(node(fmt.Sprint("n", i), "cpu=4").Taints(taint("team", "a")))
	}
	var terms []v1.NodeSelectorTerm
	for i := range 300 {
		terms = append(terms, st.MakeNodeSelector().In(zone, []string{fmt.Sprint("z", i)}, st.NodeSelectorTypeMatchExpressions).Obj().NodeSelectorTerms...)
	}
	cycle := c.Cycle(pod("subject", "").NodeAffinity(&v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: terms}}))
	Equal(t, "the signs", []bool{cycle.StoppedShort, cycle.NearestUncertain}, []bool{true, true})
	Contains(t, cycle.Summary, "Nearest in a search that stopped short")
}

func TestAFutileRuleIsNoticedOnALargeCluster(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 5000 {
		c.Nodes(node(fmt.Sprint("n", i), "cpu=4"))
	}
	cycle := c.Cycle(pod("subject", "").Label("app", "x").PodAntiAffinityIn("app", "rack", []string{"x"}, st.PodAntiAffinityWithRequiredReq))
	Contains(t, cycle.Summary, "Chose n", "Note: ", "rack")
}

func TestANodeWithTheHardwareLeads(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a-general", "cpu=4"), node("b-gpu", "cpu=4 example.invalid/gpu=1").Taints(taint("gpu", "present")))
	cycle := c.Cycle(pod("subject", "example.invalid/gpu=1"))
	Equal(t, "the nearest", []string{cycle.Causes[0].Nearest, cycle.MainPlugin}, []string{"b-gpu", "TaintToleration"})
}

// Upstream gives these reasons in the order of a map.
func TestLackingTheSameExtendedResourcesIsOneCause(t *testing.T) {
	c := New(t, schema.Top)
	for i := range 50 {
		c.Nodes(node(fmt.Sprint("n", i), "cpu=4"))
	}
	cycle := c.Cycle(pod("subject", "example.invalid/gpu=1 example.invalid/nic=1 example.invalid/fpga=1"))
	Equal(t, "causes, and nodes in the first", []int{len(cycle.Causes), cycle.Causes[0].Count}, []int{1, 50})
	for _, r := range cycle.Rejections {
		Equal(t, r.Reason, r.Count, 50)
	}
}

func TestALongSelectorsFactsAreCounted(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=4"))
	subject := pod("subject", "")
	costlyPods["selector keys"](subject)
	facts := c.Cycle(subject).RejectedNodes[0].Evidence
	Equal(t, "facts shown and cut", []int{len(facts) - 1, facts[len(facts)-1].Cut.Facts}, []int{12, 988})
}
