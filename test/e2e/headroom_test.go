package e2e

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func TestHeadroomByGrade(t *testing.T) {
	amounts := map[int]string{2: "cpu=3500m memory=24Gi", 3: "cpu=7 memory=60Gi", 6: "cpu=40 memory=300Gi"}
	for _, test := range []struct {
		nodes                    map[int]int
		small, large, exactSmall int64
	}{
		{map[int]int{2: 1, 3: 6}, 6, 0, 13},
		{map[int]int{2: 4, 3: 4}, 4, 0, 12},
		{map[int]int{6: 1}, 10, 4, 13},
	} {
		t.Run(fmt.Sprint(test.nodes), func(t *testing.T) {
			e := newEnv(t)
			for grade, n := range test.nodes {
				for i := range n {
					e.addNodes(node(fmt.Sprintf("grade%d-%d", grade, i), amounts[grade]))
				}
			}
			e.start(detail)
			p := e.add(pod("small", "cpu=3 memory=20Gi"))
			h, inGrade := e.placed(p).Headroom, map[int]int{}
			for _, grade := range h.Grades {
				inGrade[grade.Grade] = grade.Nodes
			}
			equal(t, "nodes per grade", inGrade, test.nodes)
			equal(t, "by grade and exact", []int64{h.ByGrade, h.Replicas}, []int64{test.small, test.exactSmall})
			equal(t, "with that pod placed", e.placed(e.add(pod("twin", "cpu=3 memory=20Gi"))).Headroom.Replicas, test.exactSmall-1)
			check(t, e.DeletePods(e.ctx, p.Namespace, ""))
			equal(t, "the larger pod", e.attempt(e.add(pod("large", "cpu=5 memory=60Gi")), 1).Headroom.ByGrade, test.large)
		})
	}
}

func TestHeadroomShowsFragmentation(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(4, "cpu=4 memory=32Gi")
	e.addNodes(node("tainted", "cpu=64 memory=512Gi").Taints([]v1.Taint{{Key: "reserved", Effect: v1.TaintEffectNoSchedule}}))
	for i := range 4 {
		e.add(pod(fmt.Sprint("half-", i), "cpu=2").Node(fmt.Sprintf("n%03d", i)))
	}
	e.start()
	h := e.pending(e.add(pod("web", "cpu=3"))).Headroom
	equal(t, "headroom", h, &schema.Headroom{
		Basis: "an upper bound: it counts resources only, and other filters may allow fewer", Nodes: 4, LeftOut: 1, Grades: []schema.Grade{{Grade: 2, CPU: "2", Memory: "16Gi", Nodes: 4}},
		Totals: []schema.FreeTotal{{Resource: "cpu", Asked: "3", Free: "8"}}, Shortage: schema.Fragmented,
	})
	contains(t, e.recorded("web"), "2 >= 2 >= 16Gi 4 ####", "The total is enough (8 cpu free for 3 asked), but no single node is")
	e.pending(e.add(pod("huge", "cpu=9")))
	lacks(t, e.recorded("huge"), "The total is enough")
	equal(t, "headroom of a pod placed at top", e.placed(e.add(pod("fits", "cpu=1"))).Headroom, nil)
}

func TestHeadroomCountsSlotsAndExtendedResources(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("gpus", "cpu=64 memory=64Gi example.invalid/gpu=3"), node("slots", "cpu=64 memory=64Gi example.invalid/gpu=8 pods=2"))
	e.start(detail, "SCHEDTRACE_HEADROOM_GRADES= 0/0, 10/10Gi ")
	h := e.placed(e.add(pod("train", "cpu=1 example.invalid/gpu=1"))).Headroom
	equal(t, "exact, and by grade", []int64{h.Replicas, h.ByGrade}, []int64{3 + 2, 3 + 2})
}

func TestHeadroomIsLeftOutOfADeferredResize(t *testing.T) {
	if minor < 37 {
		t.Skip("the scheduler sees resizes since 1.37")
	}
	const gate = "--feature-gates=InPlacePodVerticalScalingSchedulerPreemption=true"
	e := newOwnEnv(t, gate)
	e.addNodes(node("a", "cpu=4 memory=8Gi"))
	e.run(pod("other", "cpu=2"), "a", time.Minute)
	p := e.run(pod("growing", "cpu=3"), "a", time.Minute)
	granted := cluster.Resources("cpu=1")
	p.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "app", AllocatedResources: granted, Resources: &v1.ResourceRequirements{Requests: granted}}}
	p.Status.Conditions = append(p.Status.Conditions, v1.PodCondition{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: v1.PodReasonDeferred})
	must(e.pods.UpdateStatus(e.ctx, p, metav1.UpdateOptions{}))(t)
	e.startWith(cluster.SchedulerOptions{Args: []string{gate}})

	c := e.pending(p)
	equal(t, "headroom", c.Headroom, nil)
	equal(t, "a fault", c.LevelReduced, "")
	contains(t, c.Summary, "cpu is 1 short")
}
