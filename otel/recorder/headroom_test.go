package recorder_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestNoHeadroomIsGivenWhereReplicasLimitEachOther(t *testing.T) {
	c := New(t, schema.Detail)
	c.Nodes(node("h1", "cpu=4"), node("h2", "cpu=4"))
	Equal(t, "a plain pod's", c.Cycle(pod("plain", "cpu=1")).Headroom.Replicas, 8)
	onePerNode := pod("one-per-node", "cpu=100m").Label("app", "x").PodAntiAffinityIn("app", v1.LabelHostname, []string{"x"}, st.PodAntiAffinityWithRequiredReq)
	Equal(t, "with anti-affinity", c.Cycle(onePerNode).Headroom, nil)
	Equal(t, "with a host port", c.Cycle(withHostPort(pod("proxy", "cpu=100m"))).Headroom, nil)
}

func TestWhyNoNodeHasRoom(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=4 memory=8Gi"), node("b", "cpu=4 memory=8Gi"))
	c.Pods(pod("on-a", "cpu=2 memory=7Gi").Node("a"), pod("on-b", "cpu=2 memory=7Gi").Node("b"))
	for amounts, want := range map[string]schema.Shortage{
		"cpu=3":                 schema.Fragmented,
		"memory=3Gi":            schema.Exhausted,
		"cpu=4100m":             schema.TooLarge,
		"example.invalid/gpu=1": schema.TooLarge,
	} {
		h := c.Cycle(pod("subject", amounts)).Headroom
		Equal(t, amounts, h.Shortage, want)
		Equal(t, amounts+": replicas, and by grade", []int64{h.Replicas, h.ByGrade}, []int64{0, 0})
		c.Delete(c.Pod("subject"))
	}
}

func TestTheRequestKeepsAResourceThatADeviceClassMaps(t *testing.T) {
	c := New(t, schema.Top)
	c.Load("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.invalid/gpu}}")
	c.Nodes(node("far", "cpu=4 example.invalid/gpu=1"), node("near", "cpu=4 example.invalid/gpu=3"))
	cycle := c.Cycle(pod("subject", "cpu=1 example.invalid/gpu=4"))
	Equal(t, "listed", listed(cycle), []string{"near", "far"})
	Equal(t, "totals", cycle.Headroom.Totals, []schema.FreeTotal{{Resource: "example.invalid/gpu", Asked: "4", Free: "4"}})
}
