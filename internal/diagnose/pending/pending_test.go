package pending_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	clustercopy "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

type (
	nodes = []*st.NodeWrapper
	pods  = []*st.PodWrapper
)

var (
	node = cluster.Node
	pod  = cluster.Pod
)

const gpu = "example.com/gpu"

func newCluster(t *testing.T) *sandboxtest.Cluster {
	return sandboxtest.NewWith(t, sandbox.Options{Level: schema.Full, Thorough: true})
}

func replay(t *testing.T, c *sandboxtest.Cluster, options pending.Options) report.PendingPods {
	t.Helper()
	c.Apply(&v1.Namespace{Name: cluster.Namespace})
	options.FindFixes = fix.Finder{Simulation: simulate.New(t.Context(), &clustercopy.Cluster{Sandbox: c.Sandbox})}.ForGroups
	result, err := pending.Replay(t.Context(), c.Sandbox, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// group is the part of a report.Group that these tests compare. Pods are names, separated by spaces.
type group struct {
	Pods  string
	Kind  cause.Kind
	Cause string
}

func summarizeGroups(groups []report.Group) (summaries []group) {
	for _, g := range groups {
		summaries = append(summaries, group{strings.ReplaceAll(strings.Join(g.Pods, " "), "default/", ""), g.CauseKind, g.Cause})
	}
	return summaries
}

func withTaint(n *st.NodeWrapper, key string) *st.NodeWrapper {
	return n.Taints([]v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}})
}

func withZone(n *st.NodeWrapper, zone string) *st.NodeWrapper {
	return n.Label(v1.LabelTopologyZone, zone)
}

func newDaemonPod(name, node, requests string) *st.PodWrapper {
	p := pod(name, requests).NodeAffinityIn(metav1.ObjectNameField, []string{node}, st.NodeSelectorTypeMatchFields)
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
	return p
}

func asPreempted(p *st.PodWrapper) *st.PodWrapper {
	p.Status.Conditions = []v1.PodCondition{{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: v1.PodReasonPreemptionByScheduler}}
	return p.Terminating()
}

func newWebPod(name string) *st.PodWrapper { return pod(name, "cpu=1").Label("app", "web") }

var isWeb = st.MakeLabelSelector().Label("app", "web").Obj()

func formatPVC(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}}\n", name, spec)
}

func formatBoundPVC(name, zone string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: %[1]s}, status: {phase: Bound}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  csi: {driver: disk, volumeHandle: %[1]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [%[2]s]}]}]}}
`, name, zone)
}

func TestCauses(t *testing.T) {
	for name, test := range map[string]struct {
		nodes     nodes
		pods      pods
		manifests string
		expected  []group
	}{
		"no nodes": {pods: pods{pod("p", "")}, expected: []group{{"p", cause.NoNodes, "in a cluster that has no nodes"}}},
		"a tainted node is no cause": {
			nodes:    nodes{withTaint(node("a", "cpu=4 memory=8Gi"), "gpu"), node("b", "cpu=4 memory=8Gi")},
			pods:     pods{pod("old", "cpu=3 memory=6Gi").Node("b"), pod("c1", "cpu=2"), pod("c2", "cpu=3"), pod("m", "memory=4Gi"), pod("both", "cpu=2 memory=4Gi"), pod("huge", "cpu=5")},
			expected: []group{{"c1 c2", cause.InsufficientResource, "short of cpu"}, {"both", cause.InsufficientResource, "short of cpu and memory"}, {"huge", cause.ExceedsAllocatable, "short of cpu, even on an empty node"}, {"m", cause.InsufficientResource, "short of memory"}},
		},
		"nodes without the hardware are no cause": {
			nodes:    nodes{node("a", "cpu=4"), node("b", "cpu=4").Unschedulable(true), withTaint(node("g", "cpu=4 "+gpu+"=2"), "gpu")},
			pods:     pods{pod("old", gpu+"=1").Node("g"), pod("bare", gpu+"=1"), pod("two", gpu+"=2").Toleration("gpu"), pod("fpga", "example.com/fpga=1")},
			expected: []group{{"bare", cause.UntoleratedTaint, "blocked by the untolerated taint gpu:NoSchedule"}, {"fpga", cause.ResourceAbsent, "short of example.com/fpga, which no node has"}, {"two", cause.InsufficientResource, "short of " + gpu}},
		},
		"the selected nodes": {
			nodes: nodes{node("a", "cpu=4").Label("pool", "batch"), node("b", "cpu=4").Label("pool", "web"), withTaint(node("c", "cpu=4").Label("pool", "db"), "db")},
			pods: pods{
				pod("old", "cpu=3").Node("a"), pod("batch", "cpu=2").NodeSelector(map[string]string{"pool": "batch"}),
				pod("db", "").NodeSelector(map[string]string{"pool": "db"}), pod("typo", "").NodeSelector(map[string]string{"pool": "wbe"}),
			},
			expected: []group{{"typo", cause.NoNodeSelected, "blocked by the nodeSelector pool=wbe, which no node meets"}, {"db", cause.UntoleratedTaint, "blocked by the untolerated taint db:NoSchedule"}, {"batch", cause.InsufficientResource, "short of cpu in pool batch"}},
		},
		"one cordon among many is no cause": {
			nodes:    nodes{node("a", "cpu=1"), node("b", "cpu=1"), node("c", "cpu=1"), node("d", "cpu=1"), node("e", "cpu=1"), node("f", "cpu=4").Unschedulable(true)},
			pods:     pods{pod("p", "cpu=2")},
			expected: []group{{"p", cause.InsufficientResource, "short of cpu"}},
		},
		"spreading into a cordoned zone": {
			nodes:    nodes{withZone(node("a", "cpu=4"), "a"), withZone(node("b", "cpu=4"), "b").Unschedulable(true)},
			pods:     pods{newWebPod("old").Node("a"), newWebPod("p").SpreadConstraint(1, v1.LabelTopologyZone, v1.DoNotSchedule, isWeb, nil, nil, nil, nil)},
			expected: []group{{"p", cause.MixedRejections, "blocked by spreading over topology.kubernetes.io/zone on some nodes, and blocked by a cordon on others"}},
		},
		"pods that fit compete": {
			nodes:    nodes{node("a", "cpu=2"), node("b", "cpu=1")},
			pods:     pods{newWebPod("p1"), newWebPod("p2"), newWebPod("p3"), newWebPod("p4"), newWebPod("p5")},
			expected: []group{{"p1 p2 p3", cause.Fits, "able to fit now"}, {"p4 p5", cause.InsufficientResource, "short of cpu"}},
		},
		"a victim is preempted once": {
			nodes:    nodes{node("a", "cpu=1")},
			pods:     pods{pod("low", "cpu=1").Node("a"), newWebPod("p1").Priority(9), newWebPod("p2").Priority(9)},
			expected: []group{{"p1", cause.CanPreempt, "able to run by preempting pods of lower priority"}, {"p2", cause.InsufficientResource, "short of cpu"}},
		},
		"a nominated pod waits for its victim": {
			nodes:    nodes{node("a", "cpu=1")},
			pods:     pods{asPreempted(pod("low", "cpu=1").Node("a")), newWebPod("p1").Priority(9).NominatedNodeName("a"), newWebPod("p2")},
			expected: []group{{"p2", cause.InsufficientResource, "short of cpu"}, {"p1", cause.AwaitingVictims, "waiting for preempted pods to terminate"}},
		},
		"gates and other schedulers": {
			nodes:    nodes{node("a", "cpu=1")},
			pods:     pods{newWebPod("g1").SchedulingGates([]string{"quota"}), newWebPod("g2").SchedulingGates([]string{"quota"}), newWebPod("v").SchedulerName("volcano")},
			expected: []group{{"g1 g2", cause.SchedulingGate, "held by the scheduling gate quota"}, {"v", cause.Unreported, `waiting for the scheduler "volcano", which has not answered`}},
		},
		"a label that a rule selects makes pods differ": {
			nodes:    nodes{node("a", "cpu=4")},
			pods:     pods{pod("old", "").Node("a").PodAntiAffinity(v1.LabelHostname, isWeb, st.PodAntiAffinityWithRequiredReq), newWebPod("p1"), pod("p2", "cpu=1")},
			expected: []group{{"p2", cause.Fits, "able to fit now"}, {"p1", cause.PodAntiAffinity, "blocked by anti-affinity to app=web over kubernetes.io/hostname"}},
		},
		"DaemonSet pods differ": {
			nodes:    nodes{node("a", "cpu=2"), node("b", "cpu=2"), node("c", "cpu=2"), node("d", "cpu=2")},
			pods:     pods{pod("on-a", "cpu=2").Node("a"), pod("on-b", "cpu=2").Node("b"), newDaemonPod("pa", "a", "cpu=1"), newDaemonPod("pb", "b", "cpu=1"), newDaemonPod("pc", "c", "cpu=1")},
			expected: []group{{"pa pb", cause.InsufficientResource, "short of cpu on the DaemonSet pod's own node"}, {"pc", cause.Fits, "able to fit now"}},
		},
		"pods differ by their claims": {
			nodes:     nodes{withZone(node("a", "cpu=4"), "a"), withZone(node("b", "cpu=4"), "b")},
			manifests: formatPVC("d0", "storageClassName: fast") + formatPVC("d1", "storageClassName: fast") + formatBoundPVC("d2", "a") + formatBoundPVC("d3", "b"),
			pods:      pods{pod("old", "cpu=4").Node("a"), newWebPod("p0").PVC("d0"), newWebPod("p1").PVC("d1"), newWebPod("p2").PVC("d2"), newWebPod("p3").PVC("d3"), newWebPod("p4").PVC("d4")},
			expected: []group{
				{"p0 p1", cause.ClassNotFound, "blocked by a claim of the StorageClass fast, which does not exist"}, {"p3", cause.Fits, "able to fit now"},
				{"p4", cause.ClaimNotFound, "blocked by claim default/d4, which does not exist"}, {"p2", cause.InsufficientResource, "short of cpu on the nodes that can reach the volume (topology.kubernetes.io/zone In (a))"},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.Nodes(test.nodes...)
			c.Load(test.manifests)
			c.Pods(test.pods...)
			before := len(c.Pending())
			sandboxtest.Equal(t, "groups", summarizeGroups(replay(t, c, pending.Options{}).Groups), test.expected)
			sandboxtest.Equal(t, "Pending pods afterwards", len(c.Pending()), before)
		})
	}
}

func TestPodsOfOtherNamespacesCompete(t *testing.T) {
	c := newCluster(t)
	c.Nodes(node("a", "cpu=1"))
	c.Pods(newWebPod("mine"), newWebPod("theirs").Namespace("other").Priority(1))
	result := replay(t, c, pending.Options{Filter: func(p *v1.Pod) bool { return p.Namespace == "default" }})
	sandboxtest.Equal(t, "groups", summarizeGroups(result.Groups), []group{{"mine", cause.InsufficientResource, "short of cpu"}})
}

func TestAFixIsSimulatedForAllPodsOfAGroup(t *testing.T) {
	c := newCluster(t)
	c.Nodes(node("a", "cpu=2").Unschedulable(true), node("b", "cpu=1").Unschedulable(true), node("tiny", "cpu=500m").Unschedulable(true))
	c.Pods(newWebPod("p1"), newWebPod("p2"), newWebPod("p3"), newWebPod("p4"))
	first := replay(t, c, pending.Options{}).Groups[0]
	for _, found := range first.Fixes {
		if found.Kind == advice.Uncordon {
			sandboxtest.Equal(t, "pods, placed and changes", []int{found.Together.Pods, found.Together.Placed, len(found.Changes)}, []int{4, 3, 2})
			return
		}
	}
	t.Errorf("no fix uncordons the node: %+v", first.Fixes)
}

func TestInsufficientGPUsAddAGPUNode(t *testing.T) {
	c := newCluster(t)
	for i := range 30 {
		c.Nodes(node(fmt.Sprint("general-", i), "cpu=4"))
	}
	c.Nodes(node("gpu", "cpu=4 "+gpu+"=1"))
	c.Pods(pod("old", gpu+"=1").Node("gpu"), pod("p", gpu+"=1"))
	first := replay(t, c, pending.Options{}).Groups[0]
	sandboxtest.Contains(t, first.Example.Summary, "Nearest is gpu")
	index := slices.IndexFunc(first.Fixes, func(f advice.Fix) bool { return f.Kind == advice.AddNode })
	if index < 0 {
		t.Fatalf("no fix adds a node: %+v", first.Fixes)
	}
	sandboxtest.Contains(t, first.Fixes[index].Text, "like gpu")
}

func TestAMissingConditionIsACause(t *testing.T) {
	c := newCluster(t)
	c.Nodes(node("a", "cpu=4"))
	now := time.Now()
	c.Pods(newWebPod("old").CreationTimestamp(metav1.NewTime(now.Add(-time.Hour))), newWebPod("new").CreationTimestamp(metav1.NewTime(now)))
	sandboxtest.Equal(t, "groups", summarizeGroups(replay(t, c, pending.Options{Now: now}).Groups),
		[]group{{"new", cause.Fits, "able to fit now"}, {"old", cause.FitsUnreported, `able to fit now, but the scheduler "default-scheduler" has not answered`}})
}

func TestCostBudgetExcludesEquivalentPods(t *testing.T) {
	c := newCluster(t)
	c.Nodes(node("a", "cpu=1"))
	for i := range 3 {
		c.Pods(pod(fmt.Sprint("differs-", i), fmt.Sprint("cpu=", 2+i)))
	}
	for i := range 50 {
		c.Pods(pod(fmt.Sprint("equivalent-", i), "memory=1Gi").Label("index", fmt.Sprint(i)))
	}
	result := replay(t, c, pending.Options{CostBudget: 1})
	sources := map[int]report.Source{}
	for _, g := range result.Groups {
		sources[g.Count] = g.Source
	}
	sandboxtest.Equal(t, "the sources by pod count", sources, map[int]report.Source{50: report.Replayed, 2: report.Reported, 1: report.Replayed})
	sandboxtest.Equal(t, "the number of truncations", len(result.Truncations), 1)
}

func TestConditionsAreGroupedWithoutTheirCounts(t *testing.T) {
	newRejectedPod := func(name, message string) *v1.Pod {
		p := newWebPod(name).SchedulerName("s").Obj()
		p.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, Message: message}}
		return p
	}
	groups := pending.GroupWithoutReplay([]*v1.Pod{
		newRejectedPod("a", "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu. preemption: 0/3 nodes are available: 3 No victims."),
		newRejectedPod("b", "0/9 nodes are available: 4 Insufficient cpu, 5 Too many pods."),
		newRejectedPod("c", "the queue is closed"),
	}, nil, nil).Groups
	sandboxtest.Equal(t, "groups", summarizeGroups(groups), []group{{"a b", cause.ReportedUnschedulable, "rejected by s: Insufficient cpu; Too many pods"}, {"c", cause.ReportedUnschedulable, "rejected by s: the queue is closed"}})
}
