package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

const zone = v1.LabelTopologyZone

func TestCaseNodesThatLackMemory(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(3, "cpu=4 memory=64Gi")
	e.addNodes(node("far", "cpu=4 memory=8Gi").Label("pool", "db"), node("near", "cpu=4 memory=8Gi").Label("pool", "db"))
	e.add(pod("large", "memory=7Gi").Node("far"))
	e.add(pod("small", "memory=5Gi").Node("near"))
	e.start()
	c := e.pending(e.add(pod("db", "memory=4Gi").NodeSelector(map[string]string{"pool": "db"})))

	equal(t, "rejections", c.Rejections, []schema.Rejection{
		{Plugin: "NodeAffinity", Reason: "node(s) didn't match Pod's node affinity/selector", Count: 3, Nodes: []string{"n000", "n001", "n002"}},
		{Plugin: "NodeResourcesFit", Reason: "Insufficient memory", Count: 2, Nodes: []string{"near", "far"}},
	})
	equal(t, "shortfall", e.evidenceOf(c, "near").Evidence[0].Shortfall, &schema.Shortfall{Resource: "memory", Asked: "4Gi", Used: "5Gi", Allocatable: "8Gi", Short: "1Gi"})
	equal(t, "term", e.evidenceOf(c, "n000").Evidence[0].NodeTerm, &schema.NodeTerm{Source: "nodeSelector", Requires: "pool=db"})
	equal(t, "preemption", c.Preemption.Outcome, schema.PreemptionNotHelpful)
	equal(t, "why not", c.Preemption.Unhelpful, []schema.ReasonCount{{Reason: "No preemption victims found for incoming pod", Nodes: 2}})
	contains(t, c.Summary, "near: memory is 1Gi short")
	contains(t, e.recorded("db"), "far: memory is 3Gi short: asked 4Gi, with 7Gi of 8Gi used", "3 nodes: rejected for a cause that no eviction cures")
	contains(t, e.why("db"), "Next (untested) Lower the memory request and limit of container app from 4Gi to 3Gi")
}

func TestCaseNearestMissesAreByWorstShare(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=9 memory=1Gi"), node("b", "cpu=1 memory=99Gi"), node("c", "cpu=7 memory=7Gi"), node("d", "cpu=8 memory=99Gi"),
		node("e", "cpu=99 memory=99Gi"), node("f", "cpu=5 memory=99Gi"))
	e.startWith(cluster.SchedulerOptions{Config: `profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.invalid/ignored]}}]}]`})
	c := e.placed(e.add(pod("web", "cpu=10 memory=10Gi example.invalid/ignored=1")))
	equal(t, "rejections", c.Rejections, []schema.Rejection{
		{Plugin: "NodeResourcesFit", Reason: "Insufficient cpu", Count: 5, Nodes: []string{"d", "c", "f"}},
		{Plugin: "NodeResourcesFit", Reason: "Insufficient memory", Count: 2, Nodes: []string{"c", "a"}},
	})
	equal(t, "facts, without the ignored resource", len(e.evidenceOf(c, "d").Evidence), 1)
}

func TestCaseWhichTaint(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("gpu", "cpu=4").Taints([]v1.Taint{{Key: "dedicated", Value: "gpu", Effect: v1.TaintEffectNoSchedule}}),
		node("old", "cpu=4").Taints([]v1.Taint{{Key: "retiring", Effect: v1.TaintEffectNoExecute}}))
	e.start()
	p := e.add(pod("web", "").Tolerations([]v1.Toleration{{Key: "dedicated", Value: "cpu", Effect: v1.TaintEffectNoSchedule}}))
	c := e.pending(p)

	equal(t, "gpu", e.evidenceOf(c, "gpu").Evidence[0].Taint, &schema.Taint{Key: "dedicated", Value: "gpu", Effect: "NoSchedule", NearMiss: "dedicated=cpu:NoSchedule"})
	equal(t, "old", e.evidenceOf(c, "old").Evidence[0].Taint, &schema.Taint{Key: "retiring", Effect: "NoExecute"})
	lacks(t, e.event(p, "FailedScheduling").Message, "dedicated")
	contains(t, e.recorded("web"), "gpu: taint dedicated=gpu:NoSchedule is not tolerated, only dedicated=cpu:NoSchedule is")
}

func TestCaseMoreMemoryWouldNotHelp(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4 memory=1Gi").Label(zone, "a"), node("b", "cpu=4 memory=8Gi pods=0").Label(zone, "b"), node("c", "cpu=4 memory=8Gi").Label(zone, "c"))
	e.apply(boundVolume("home", "a") + boundVolume("data", "b"))
	e.start(detail)
	c := e.pending(e.add(pod("notebook", "memory=2Gi").PVC("home").PVC("data")))

	a := e.evidenceOf(c, "a")
	equal(t, "a's first failure", a.Reasons, []string{"Insufficient memory"})
	equal(t, "a's other failure", a.AlsoFails, []schema.FilterFailure{{Plugin: "VolumeBinding", Reason: "node(s) didn't match PersistentVolume's node affinity"}})
	equal(t, "its evidence", a.AlsoEvidence[0].Volume, &schema.Volume{Claim: "default/data", Volume: "pv-data", Requires: zone + " In (b)", NodeHas: zone + "=a"})
	equal(t, "b's other claim", e.evidenceOf(c, "b").AlsoEvidence[0].Volume.Claim, "default/home")
	equal(t, "claims that c cannot reach", len(e.evidenceOf(c, "c").Evidence), 2)
	contains(t, e.recorded("notebook"), "re-evaluated, it also fails VolumeBinding", "claim default/data has volume pv-data, which wants "+zone+" In (b)")
	contains(t, e.recorded("notebook", "--node", "a"), "a was rejected by NodeResourcesFit: Insufficient memory", "claim default/data has volume pv-data")
	equal(t, "fixes, with volumes in two zones", e.fixes("notebook"), "")
}

func TestCaseMissingDevice(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	e.apply(deviceClass + devices("a") + deviceClaim("model-b", "B"))
	e.start()
	c := e.pending(e.add(withDevice(pod("train", ""), "model-b")))

	equal(t, "claim", e.evidenceOf(c, "a").Evidence[0].DeviceClaim, &schema.DeviceClaim{Claim: "default/model-b", Request: "card", Class: "gpu", Count: 1, Selectors: modelSelector("B"), Devices: &schema.Devices{OfClass: 2}})
	contains(t, e.recorded("train"), "claim default/model-b is pending: request card wants 1 device of class gpu where "+modelSelector("B"))
}

func TestCaseAssumedPodsHoldTheCapacity(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=3"))
	e.startWith(sabotaged())
	var holders []schema.Evidence
	for i := range 3 {
		waiter := e.add(pod(fmt.Sprint("waiter-", i), "cpu=1").Label("sabotage", "wait"))
		equal(t, "the node, while the pod waits", e.attempt(waiter, 1).SelectedNode, "a")
		holders = append(holders, schema.Evidence{Plugin: "NodeResourcesFit", Holder: &schema.Holder{Pod: "default/" + waiter.Name, State: schema.HolderAssumed, Resource: "cpu", Amount: "1"}})
	}
	got := e.evidenceOf(e.pending(e.add(pod("fourth", "cpu=1"))), "a").Evidence[1:]
	slices.SortFunc(got, func(a, b schema.Evidence) int { return strings.Compare(a.Holder.Pod, b.Holder.Pod) })
	equal(t, "holders", got, holders)
	contains(t, e.recorded("fourth"), "assumed pod default/waiter-2 holds 1 cpu")
	contains(t, e.recorded("waiter-0"), "the pod may be waiting at Permit")
}

func TestCaseEvidenceOfEachFilter(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4").Label(zone, "z1").Label("disk", "hdd"), node("b", "cpu=4").Label(zone, "z1"))
	e.apply(volumeAndClaim("zonal", zone+": z2", ""))
	apps := func(app string) *metav1.LabelSelector { return st.MakeLabelSelector().Label("app", app).Obj() }
	withPort := func(p *st.PodWrapper) *st.PodWrapper {
		p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
		return p
	}
	e.add(withPort(pod("proxy", "")).Node("a"))
	e.add(pod("cache", "").Label("app", "cache").Node("b"))
	e.add(pod("hermit", "").PodAntiAffinity(zone, apps("noisy"), st.PodAntiAffinityWithRequiredReq).Node("b"))
	e.start()

	for _, test := range []struct {
		pod  *st.PodWrapper
		want schema.Evidence
		says string
	}{
		{withPort(pod("port", "")), schema.Evidence{Plugin: "NodePorts", Port: &schema.Port{Port: 8080, Protocol: "TCP", Holder: "default/proxy"}}, "host port 8080/TCP is held by default/proxy"},
		{
			pod("term", "").NodeAffinityIn("disk", []string{"ssd", "nvme"}, st.NodeSelectorTypeMatchExpressions),
			schema.Evidence{Plugin: "NodeAffinity", NodeTerm: &schema.NodeTerm{Source: "nodeAffinity", Requires: "disk In (ssd,nvme)", NodeHas: "disk=hdd"}},
			"but the node has disk=hdd",
		},
		{
			pod("avoids", "").PodAntiAffinity(zone, apps("cache"), st.PodAntiAffinityWithRequiredReq),
			schema.Evidence{Plugin: "InterPodAffinity", PodTerm: &schema.PodTerm{Rule: schema.OwnAntiAffinity, Selector: "app=cache", Namespaces: "default", Key: zone, Value: "z1", Pod: "default/cache", Node: "b"}},
			"this pod's anti-affinity to app=cache (namespace default) meets default/cache",
		},
		{
			pod("avoided", "").Label("app", "noisy"),
			schema.Evidence{Plugin: "InterPodAffinity", PodTerm: &schema.PodTerm{Rule: schema.TheirAntiAffinity, Selector: "app=noisy", Namespaces: "default", Key: zone, Value: "z1", Pod: "default/hermit", Node: "b"}},
			"the anti-affinity of default/hermit",
		},
		{
			pod("follows", "").PodAffinity(v1.LabelHostname, apps("cache"), st.PodAffinityWithRequiredReq),
			schema.Evidence{Plugin: "InterPodAffinity", PodTerm: &schema.PodTerm{Rule: schema.OwnAffinity, Selector: "app=cache", Namespaces: "default", Key: v1.LabelHostname, Value: "a"}},
			"and a has none",
		},
		{
			pod("racks", "").SpreadConstraint(1, "rack", v1.DoNotSchedule, apps("web"), nil, nil, nil, nil),
			schema.Evidence{Plugin: "PodTopologySpread", Skew: &schema.Skew{Key: "rack", MissingLabel: true, MaxSkew: 1}},
			"the node lacks the label rack",
		},
		{
			pod("zonal", "").PVC("zonal"),
			schema.Evidence{Plugin: "VolumeZone", Volume: &schema.Volume{Claim: "default/zonal", Volume: "pv-zonal", Requires: zone + " In (z2)", NodeHas: zone + "=z1"}},
			"claim default/zonal has volume pv-zonal",
		},
	} {
		p := e.add(test.pod)
		equal(t, p.Name, e.evidenceOf(e.attempt(p, 1), "a").Evidence, []schema.Evidence{test.want})
		contains(t, e.recorded(p.Name), test.says)
	}
}

func TestCaseDefaultsOfTheProfileSaySo(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4").Label(zone, "a").Label("pool", "web"), node("b", "cpu=4").Label(zone, "b").Label("pool", "db"))
	owned := e.replicaSet("web")
	e.add(owned(pod("web-1", "")).Node("a"))
	e.startWith(cluster.SchedulerOptions{Config: `profiles: [{pluginConfig: [
  {name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: ` + zone + `, whenUnsatisfiable: DoNotSchedule}]}},
  {name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [web]}]}]}}}}]}]`})
	c := e.pending(e.add(owned(pod("web-2", ""))))
	equal(t, "skew", e.evidenceOf(c, "a").Evidence[0].Skew, &schema.Skew{Key: zone, Value: "a", Pods: 1, Skew: 2, MaxSkew: 1, Default: true})
	equal(t, "term", e.evidenceOf(c, "b").Evidence[0].NodeTerm, &schema.NodeTerm{Source: "addedAffinity", Requires: "pool In (web)", NodeHas: "pool=db"})
}

func TestCasePreFilter(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(4, "cpu=4")
	e.apply(unboundClaim("data", "Immediate"))
	e.start(full)

	c := e.pending(e.add(pod("daemon", "cpu=8").NodeAffinityIn("metadata.name", []string{"n002"}, st.NodeSelectorTypeMatchFields)))
	equal(t, "narrowing", c.Narrowings, []schema.Narrowing{{Plugin: "NodeAffinity", Count: 1, Nodes: []string{"n002"}}})
	equal(t, "counts", c.Nodes, schema.NodeCounts{Total: 4, Excluded: 3, Evaluated: 1})
	equal(t, "all rejected", c.AllRejected, []schema.RejectedGroup{{Plugin: "NodeResourcesFit", Reasons: []string{"Insufficient cpu"}, Nodes: []string{"n002"}}})
	contains(t, e.recorded("daemon", "--node", "n000"), "n000 was not considered: NodeAffinity excluded it at PreFilter")

	c = e.pending(e.add(pod("db", "").PVC("data")))
	equal(t, "outcome", c.Outcome, schema.Outcome{Result: schema.Unschedulable, FailedPhase: schema.PreFilter, FailedPlugin: "VolumeBinding", Message: "pod has unbound immediate PersistentVolumeClaims"})
	equal(t, "counts", c.Nodes, schema.NodeCounts{Total: 4, Excluded: 4})
	contains(t, c.Summary, "claim default/data waits for provisioner example.invalid/disk to make a volume of class slow")
}
