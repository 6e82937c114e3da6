package headroom

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/resources"
)

func TestParseGrades(t *testing.T) {
	if got, err := ParseGrades("0/0, 500m / 1Gi,2/16G,"); err != nil || fmt.Sprint(got) != "[{0 0} {500 1073741824} {2000 16000000000}]" {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{
		"1/1Gi":              `grade 0 ("1/1Gi") must be 0/0`,
		"0/0,2/4Gi,1/8Gi":    `grade 2 ("1/8Gi") is out of order: its CPU`,
		"0/0,2/4Gi,4/4Gi":    `grade 2 ("4/4Gi") is out of order: its memory`,
		"0/0,1/4gi":          "letter case matters",
		"0/0,1":              `grade 1 ("1") is malformed`,
		"0/0,9E/1Gi":         "malformed",
		"0/0,1e99999999/1Gi": "malformed",
	} {
		if _, err := ParseGrades(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestANodeTakesItsLowerGrade(t *testing.T) {
	for bounds, want := range map[Bounds]int{{-1, 1 << 50}: 0, {999, 1 << 50}: 0, {1000, 4 << 30}: 1, {64_000, 32<<30 - 1}: 2, {1 << 40, 1 << 50}: 8} {
		if got := DefaultGrades().of(bounds.MilliCPU, bounds.Memory); got != want {
			t.Errorf("%v has grade %d, want %d", bounds, got, want)
		}
	}
}

// The kept count must equal a plain one after any mix of changes, requests and lists of nodes.
func TestKeptCountsEqualFreshOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	refill := func(node *framework.NodeInfo) fwk.NodeInfo {
		node.Allocatable = &framework.Resource{MilliCPU: 16_000, Memory: 64 << 30, AllowedPodNumber: random.IntN(12), ScalarResources: map[v1.ResourceName]int64{"gpu": 4}}
		node.Requested = &framework.Resource{MilliCPU: random.Int64N(17_000), Memory: random.Int64N(66 << 30), ScalarResources: map[v1.ResourceName]int64{"gpu": random.Int64N(5)}}
		return node
	}
	kept, nodes := Rooms{Grades: DefaultGrades()}, []fwk.NodeInfo(nil)
	for step := range 600 {
		if step%100 == 0 {
			nodes = append(nodes[:len(nodes):len(nodes)], refill(framework.NewNodeInfo()), refill(framework.NewNodeInfo()))
		}
		for range random.IntN(2) * random.IntN(len(nodes)+3) {
			kept.Changed(refill(nodes[random.IntN(len(nodes))].(*framework.NodeInfo)))
		}
		request := []hook.Shortfall{{Resource: v1.ResourceCPU, Asked: 1000 + 2000*int64(step/7%2)}, {Resource: v1.ResourceMemory, Asked: 5 << 30}, {Resource: "gpu", Asked: 2}}[:2+step/20%2]
		fresh, want := Rooms{Grades: DefaultGrades()}, int64(0)
		fresh.Update(nodes)
		kept.Update(nodes)
		for _, node := range nodes {
			replicas := int64(node.GetAllocatable().GetAllowedPodNumber())
			for _, r := range request {
				replicas = min(replicas, max(0, resources.Free(node, r.Resource))/r.Asked)
			}
			want += replicas
		}
		tally := kept.Count(request)
		if diff := cmp.Diff(fresh.Count(request).Record(0), tally.Record(0)); diff != "" || tally.Replicas() != want {
			t.Fatalf("step %d: %d replicas, want %d\n%s", step, tally.Replicas(), want, diff)
		}
		tally.LeaveOut(kept.At(0)) // That must not reach the kept count.
	}
}
