package fix_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

// BenchmarkSearch has 2,000 nodes with 30 pods each, and one CPU free on each.
func BenchmarkSearch(b *testing.B) {
	env := newFixture(b)
	for n := range 2000 {
		name := fmt.Sprintf("n%04d", n)
		env.Nodes(node(name, "cpu=16 memory=64Gi").Label(v1.LabelTopologyZone, fmt.Sprint("z", n%3)))
		for i := range 30 {
			p := pod(fmt.Sprint(name, "-", i), "cpu=500m memory=1Gi").Label("app", fmt.Sprint("app", i)).Node(name)
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: fmt.Sprint("app", i), UID: types.UID(fmt.Sprint("app", i)), Controller: new(true)}}
			env.Pods(p)
		}
	}
	app := st.MakeLabelSelector().Label("app", "app1").Obj()
	for _, p := range []*st.PodWrapper{
		pod("cpu", "cpu=1500m"),
		pod("anti-affinity", "cpu=1500m").PodAntiAffinity(v1.LabelHostname, app, st.PodAntiAffinityWithRequiredReq),
		pod("spreading", "cpu=1500m").Label("app", "app1").SpreadConstraint(1, v1.LabelHostname, v1.DoNotSchedule, app, new(int32(5000)), nil, nil, nil),
	} {
		b.Run(p.GetName(), func(b *testing.B) {
			env.Pods(p)
			defer env.Delete(p.Obj())
			attempt := env.Attempt(p.GetName())
			finder := env.newFinder()
			for b.Loop() {
				if a, err := finder.For(b.Context(), env.Pod(p.GetName()), attempt); err != nil || len(a.Fixes) == 0 {
					b.Fatal(a, err)
				}
			}
		})
	}
	b.Run("a rollout of 100 replicas", func(b *testing.B) {
		_ = env.simulation.Try(func() error {
			subject := pod("api", "cpu=600m")
			env.deploy(100, subject)
			subject.Spec.NodeSelector = map[string]string{v1.LabelTopologyZone: "Z1"}
			env.deploy(100, subject)
			pending := env.Pending()[0]
			attempt, finder := env.Attempt(pending.Name), env.newFinder()
			for b.Loop() {
				if a, err := finder.For(b.Context(), pending, attempt); err != nil || len(a.Fixes[0].Restarts) == 0 {
					b.Fatal(a, err)
				}
			}
			return nil
		})
	})
	b.Run("50 pods together", func(b *testing.B) {
		env.deploy(50, pod("web", "cpu=1500m"))
		pods := env.Pending()
		attempt := env.Attempt(pods[0].Name)
		finder := env.newFinder()
		for b.Loop() {
			if a, err := finder.For(b.Context(), pods[0], attempt); err != nil || a.Fixes[0].Together.Placed != len(pods) {
				b.Fatal(a.Fixes[0].Together, err)
			}
		}
	})
}
