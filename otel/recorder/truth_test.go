package recorder_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

var seeds = flag.Uint64("seeds", 12, "how many random clusters TestNoEvidenceContradictsTheCluster tries")

var pureFilters = []string{"NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit", "VolumeRestrictions",
	"NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity"}

// oneProfileForEachFilter lets upstream give each filter's verdict alone.
func oneProfileForEachFilter() string {
	config := "profiles:\n- schedulerName: default-scheduler\n"
	for _, name := range pureFilters {
		config += fmt.Sprintf("- {schedulerName: %s, plugins: {multiPoint: {disabled: [{name: '*'}], enabled: [{name: PrioritySort}, {name: DefaultBinder}, {name: %s}]}}}\n",
			strings.ToLower(name), name)
	}
	return config
}

// truth is a cluster and a Pending pod, against which a record is held.
type truth struct {
	*testing.T
	*Cluster
	subject *v1.Pod
	// fails has the pure filters that reject each node.
	fails map[string][]string
	// seen counts the kinds of fact that were checked.
	seen map[string]int
}

func TestNoEvidenceContradictsTheCluster(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds {
		level := []schema.Level{schema.Top, schema.Full}[seed%2]
		t.Run(fmt.Sprint(level, "/", seed), func(t *testing.T) {
			c := NewWith(t, sandbox.Options{Level: level, Config: Config(t, oneProfileForEachFilter())})
			made := synthetic.New(seed, 3+int(seed*7%30), 40)
			random := rand.New(rand.NewPCG(seed, 1))
			for _, pod := range made.Pending {
				complicate(pod, random)
			}
			c.Apply(made.All()...)
			for _, pod := range made.Pending {
				truth{T: t, Cluster: c, subject: c.Pod(pod.Name), seen: seen}.check()
			}
		})
	}
	for _, kind := range []string{"shortfall", "taint", "cordon", "nodeTerm", "port", "skew", "ownAffinity", "ownAntiAffinity", "theirAntiAffinity",
		"volume", "attachLimit", "oversized", "futile", "nearest", "headroom"} {
		if len(seen) > 0 && seen[kind] == 0 {
			t.Errorf("no %s was checked: %v", kind, seen)
		}
	}
}

// complicate adds the rules that are easiest to explain wrongly.
func complicate(pod *v1.Pod, random *rand.Rand) {
	app := func() *metav1.LabelSelector {
		return st.MakeLabelSelector().In("app", [][]string{{"web"}, {"db"}, {"web", "db"}, {"api", "db"}}[random.IntN(4)]).Obj()
	}
	key := func() string { return []string{zone, v1.LabelHostname, "disk", "rack"}[random.IntN(4)] }
	wrapper := &st.PodWrapper{Pod: *pod}
	switch random.IntN(6) {
	case 0:
		wrapper.PodAffinity(key(), app(), st.PodAffinityWithRequiredReq).PodAffinity(key(), app(), st.PodAffinityWithRequiredReq)
	case 1:
		wrapper.PodAntiAffinity(key(), app(), st.PodAntiAffinityWithRequiredReq).PodAntiAffinity(key(), app(), st.PodAntiAffinityWithRequiredReq)
	case 2:
		wrapper.Spec.TopologySpreadConstraints = nil
		wrapper.SpreadConstraint(1, key(), v1.DoNotSchedule, app(), new(int32(1+random.IntN(4))), nil, nil, nil)
	}
	*pod = wrapper.Pod
}

func (t truth) that(holds bool, what string, details ...any) {
	t.Helper()
	t.seen[what]++
	if !holds {
		t.Errorf("%s: the %s is false: %+v", t.subject.Name, what, details)
	}
}

func (t truth) askEachFilter() map[string][]string {
	var nodes []string
	for _, node := range t.allNodes() {
		nodes = append(nodes, node.Name)
	}
	fails := map[string][]string{}
	for _, name := range pureFilters {
		alone := t.subject.DeepCopy()
		alone.Spec.SchedulerName = strings.ToLower(name)
		verdicts, err := t.Filter(alone, nodes...)
		if err != nil {
			t.Fatal(err)
		}
		for _, verdict := range verdicts {
			if !verdict.Fits {
				fails[verdict.Node] = append(fails[verdict.Node], name)
			}
		}
	}
	return fails
}

// check leaves a pod that fits on its node, so that later pods meet other clusters.
func (t truth) check() {
	t.fails = t.askEachFilter()
	var result sandbox.Result
	_ = t.Try(func() error {
		result = t.Attempt(t.subject.Name)
		return nil
	})
	c := result.Cycle
	for _, node := range c.RejectedNodes {
		t.checkVerdicts(c, node)
		for _, fact := range slices.Concat(node.Evidence, node.AlsoEvidence) {
			t.checkNodeFact(t.node(node.Node), fact)
		}
	}
	for _, fact := range slices.Concat(c.Underlying, c.Evidence) {
		t.checkClusterFact(fact)
	}
	if result.Node == "" && c.FailedPhase == "" {
		t.checkCounts(c, result.Message)
		t.checkNearest(c)
	}
	if c.Headroom != nil {
		t.that(t.replicasThatFit() <= c.Headroom.Replicas, "headroom", c.Headroom)
	}
	t.Attempt(t.subject.Name)
}

func (t truth) checkVerdicts(c *schema.Cycle, node schema.RejectedNode) {
	said := map[string]bool{node.Plugin: true}
	for _, also := range node.AlsoFails {
		said[also.Plugin] = true
	}
	delete(said, "DynamicResources")
	for _, plugin := range t.fails[node.Node] {
		// Without causes, only the cycle's own verdict is recorded.
		t.that(said[plugin] || len(c.Causes) == 0 || slices.Contains(node.NotEvaluated, plugin), "list of failures", node, plugin)
		delete(said, plugin)
	}
	t.that(len(said) == 0, "verdict", node, slices.Collect(maps.Keys(said)))
	t.that(len(node.Evidence) > 0 || c.StoppedShort, "lack of evidence", node)
}

func (t truth) checkCounts(c *schema.Cycle, upstream string) {
	for _, r := range c.Rejections {
		t.that(strings.Contains(upstream, fmt.Sprintf(" %d %s", r.Count, r.Reason)), "count", r, upstream)
	}
	nodes := 0
	for _, cause := range c.Causes {
		nodes += cause.Count
		t.that(cause.Unselected == slices.Contains(t.fails[cause.Nearest], "NodeAffinity"), "cause", cause)
	}
	t.that(nodes == c.Nodes.Evaluated || c.CausesCut > 0, "sum of the causes", c.Causes)
}

func (t truth) checkNearest(c *schema.Cycle) {
	if c.StoppedShort || c.Nodes.Excluded > 0 {
		return
	}
	distance := func(node string) int {
		failures := max(1, len(t.fails[node])) // One that fails no pure filter lacks a device.
		if slices.Contains(t.fails[node], "NodeAffinity") {
			failures += 1000
		}
		if requestOf(t.subject, synthetic.Accelerator) > 0 && allocatableOf(t.node(node), synthetic.Accelerator) == 0 {
			failures += 100
		}
		return failures
	}
	nearest := c.RejectedNodes[0].Node
	for _, node := range t.allNodes() {
		t.that(distance(nearest) <= distance(node.Name), "nearest", nearest, t.fails[nearest], node.Name, t.fails[node.Name])
	}
}

func (t truth) replicasThatFit() (replicas int64) {
	err := t.Try(func() error {
		for ; replicas < 50; replicas++ {
			replica := t.subject.DeepCopy()
			replica.Name = fmt.Sprint("replica-", replicas)
			replica.UID = ""
			t.Apply(replica)
			if outcome, err := t.Place(replica.Namespace, replica.Name); err != nil || outcome.Node == "" {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return replicas
}
