package recorder_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func ofApps(apps ...string) *metav1.LabelSelector {
	return st.MakeLabelSelector().In("app", apps).Obj()
}

func require(p *st.PodWrapper, selector *st.NodeSelectorWrapper) {
	p.NodeAffinity(&v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector.Obj()})
}

func pinTo(p *st.PodWrapper, nodes ...string) {
	selector := st.MakeNodeSelector()
	for _, name := range nodes {
		selector.In(metav1.ObjectNameField, []string{name}, st.NodeSelectorTypeMatchFields)
	}
	require(p, selector)
}

func preferPools(p *st.PodWrapper, pools ...string) {
	if p.Spec.Affinity == nil {
		p.NodeAffinity(&v1.NodeAffinity{})
	}
	terms := &p.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	for _, pool := range pools {
		term := st.MakeNodeSelector().In("pool", []string{pool}, st.NodeSelectorTypeMatchExpressions).NodeSelectorTerms[0]
		*terms = append(*terms, v1.PreferredSchedulingTerm{Weight: 1, Preference: term})
	}
}

// costlyPods write much of one thing, or are cheap to schedule and ask for a look at every node.
var costlyPods = map[string]func(*st.PodWrapper){
	"plain": func(*st.PodWrapper) {},
	"selector keys": func(p *st.PodWrapper) {
		p.NodeSelector(map[string]string{})
		for _, key := range numbered("key-", 1000) {
			p.Spec.NodeSelector[key] = "x"
		}
	},
	"node terms": func(p *st.PodWrapper) {
		selector := st.MakeNodeSelector()
		for _, pool := range numbered("absent-", 300) {
			selector.In("pool", []string{pool}, st.NodeSelectorTypeMatchExpressions)
		}
		require(p, selector)
	},
	"hostnames": func(p *st.PodWrapper) {
		p.NodeAffinityIn(v1.LabelHostname, append(numbered("absent-", 1000), "n1", "n2"), st.NodeSelectorTypeMatchExpressions)
	},
	"node names":       func(p *st.PodWrapper) { pinTo(p, numbered("n", 1000)...) },
	"node preferences": func(p *st.PodWrapper) { preferPools(p, numbered("absent-", 300)...) },
	"pinned":           func(p *st.PodWrapper) { pinTo(p, "n1") },
	"pinned, futile preferences": func(p *st.PodWrapper) {
		pinTo(p, "n1")
		preferPools(p, numbered("absent-", 3)...)
	},
	"tolerations": func(p *st.PodWrapper) {
		for _, key := range numbered("key-", 1000) {
			p.Toleration(key)
		}
	},
	"anti-affinity terms": func(p *st.PodWrapper) {
		for _, app := range append(numbered("absent-", 100), "app-0") {
			p.PodAntiAffinity(zone, ofApps(app), st.PodAntiAffinityWithRequiredReq)
		}
	},
	"affinity terms": func(p *st.PodWrapper) {
		for _, app := range numbered("absent-", 100) {
			p.PodAffinity(zone, ofApps(app, "none"), st.PodAffinityWithRequiredReq)
		}
	},
	"topology keys": func(p *st.PodWrapper) {
		for _, key := range numbered("key-", 100) {
			p.PodAntiAffinity(key, ofApps("none"), st.PodAntiAffinityWithPreferredReq)
		}
	},
	"selector values": func(p *st.PodWrapper) {
		p.PodAntiAffinity(zone, ofApps(append(numbered("absent-", 1000), "app-0")...), st.PodAntiAffinityWithRequiredReq)
	},
	"spread constraints": func(p *st.PodWrapper) {
		for _, key := range numbered("key-", 200) {
			p.SpreadConstraint(1, key, v1.DoNotSchedule, ofApps("none"), nil, nil, nil, nil)
		}
	},
	"spread values": func(p *st.PodWrapper) {
		p.SpreadConstraint(1, zone, v1.ScheduleAnyway, ofApps(numbered("absent-", 1000)...), nil, nil, nil, nil)
	},
	"containers": func(p *st.PodWrapper) {
		for _, name := range numbered("c", 500) {
			p.Spec.Containers = append(p.Spec.Containers, v1.Container{Name: name, Image: name})
		}
	},
	"host ports": func(p *st.PodWrapper) {
		for port := range int32(1000) {
			p.Spec.Containers[0].Ports = append(p.Spec.Containers[0].Ports, v1.ContainerPort{ContainerPort: 80 + port, HostPort: 80 + port})
		}
	},
	"extended resources": func(p *st.PodWrapper) {
		maps.Copy(p.Spec.Containers[0].Resources.Requests, pod("", strings.Join(numbered("example.invalid/r", 200), "=1 ")+"=1").Spec.Containers[0].Resources.Requests)
	},
	"missing claims": func(p *st.PodWrapper) {
		for _, claim := range numbered("claim-", 500) {
			p.PVC(claim)
		}
	},
	"long annotations": func(p *st.PodWrapper) {
		p.Annotation(schema.TraceparentAnnotation, strings.Repeat("É", 60_000)).Annotation(schema.LevelAnnotation, strings.Repeat("É", 60_000))
	},
}

// BenchmarkCostlyPods runs each cycle without and with a record in turn. It reports what the record adds, and the
// ratio. A real scheduler's is lower, since the sandbox has no API client.
func BenchmarkCostlyPods(b *testing.B) {
	for _, nodes := range []int{50, 5000} {
		for _, level := range []schema.Level{schema.Top, schema.Full} {
			b.Run(fmt.Sprint(nodes, " nodes/", level), func(b *testing.B) {
				c := New(b, level)
				addTenantCluster(c, nodes)
				for _, name := range slices.Sorted(maps.Keys(costlyPods)) {
					for _, request := range []string{"cpu=1", "cpu=99"} {
						subject := pod("subject", request)
						costlyPods[name](subject)
						b.Run(name+"/"+request, func(b *testing.B) { compareCycles(b, c, subject) })
					}
				}
			})
		}
	}
}

func addTenantCluster(c *Cluster, nodes int) {
	for i, name := range numbered("n", nodes) {
		n := node(name, fmt.Sprintf("cpu=%d memory=64Gi", 8+i%60)).Label(zone, fmt.Sprint("z", i%3)).Label("pool", fmt.Sprint("p", i%4))
		if i%5 == 0 {
			n.Taints(taint("team", "a"))
		}
		c.Nodes(n)
		for j := range 6 {
			c.Pods(pod(fmt.Sprint(name, "-", j), "cpu=100m").Label("app", fmt.Sprint("app-", i)).Node(name))
		}
	}
}

func compareCycles(b *testing.B, c *Cluster, subject *st.PodWrapper) {
	b.Helper()
	timed := func(cycle func() error) (took time.Duration) {
		err := c.Try(func() error {
			c.Pods(subject)
			start := time.Now()
			defer func() { took = time.Since(start) }()
			return cycle()
		})
		if err != nil {
			b.Fatal(err)
		}
		return took
	}
	var plain, recorded []time.Duration
	for b.Loop() {
		plain = append(plain, timed(func() error {
			_, err := c.Place(subject.GetNamespace(), subject.GetName())
			return err
		}))
		recorded = append(recorded, timed(func() error {
			_, err := c.Schedule(subject.GetNamespace(), subject.GetName())
			return err
		}))
	}
	// The quickest of each are those that no garbage collection met.
	without, with := float64(slices.Min(plain).Microseconds()), float64(slices.Min(recorded).Microseconds())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(with-without, "µs-more")
	b.ReportMetric(with/without, "ratio")
}
