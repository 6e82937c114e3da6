package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// inputs returns what a plugin saw on a scored node.
func inputs(c *schema.Cycle, node, plugin string) []schema.Evidence {
	at := slices.IndexFunc(c.ScoredNodes, func(n schema.ScoredNode) bool { return n.Node == node })
	if at < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.ScoredNodes[at].Evidence), func(e schema.Evidence) bool { return e.Plugin != plugin })
}

func TestCaseReplicasShareANode(t *testing.T) {
	e := newEnv(t)
	for i := range 4 {
		n := node(fmt.Sprint("n", i), "cpu=4 memory=16Gi").Label(v1.LabelTopologyZone, "a")
		if i == 2 {
			n.Images(map[string]int64{cluster.Image: 5e9})
		}
		e.addNodes(n)
	}
	owned := e.replicaSet("web")
	e.start()
	e.placed(e.add(owned(pod("web-1", ""))))
	c := e.placed(e.add(owned(pod("web-2", ""))))

	equal(t, "choice", []string{c.SelectedNode, c.Decision.DecidedBy, c.Workload}, []string{"n2", "ImageLocality", "Deployment/web"})
	winner, second := c.Top[0].Plugins, c.Top[1].Plugins
	equal(t, "the plugins that separate the nodes", []string{winner[0].Plugin, winner[1].Plugin}, []string{"ImageLocality", "PodTopologySpread"})
	if gain, loss := winner[0].Value-second[0].Value, second[1].Value-winner[1].Value; gain != 100 || loss <= 0 || loss >= gain {
		t.Errorf("the image gained %d and spreading lost %d", gain, loss)
	}
	contains(t, e.recorded("web-2"), "Chose n2: ImageLocality decided", "*ImageLocality PodTopologySpread")
}

func TestCaseImageScore(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(9, "cpu=4 memory=16Gi")
	e.addNodes(node("warm", "cpu=4 memory=16Gi").Images(map[string]int64{cluster.Image: 10e9}))
	e.start(detail)
	c := e.placed(e.add(pod("web", "cpu=1")))

	equal(t, "inputs", inputs(c, "warm", "ImageLocality"), []schema.Evidence{{Plugin: "ImageLocality", Image: &schema.Image{Name: cluster.Image, Bytes: 10e9, Nodes: 1, OfNodes: 10}}})
	if !slices.Contains(c.Decision.Uniform, "TaintToleration") || slices.Contains(c.Decision.Uniform, "ImageLocality") || !slices.Contains(c.Decision.Skipped, "NodeAffinity") {
		t.Errorf("uniform: %v, skipped: %v", c.Decision.Uniform, c.Decision.Skipped)
	}
	contains(t, fmt.Sprint(c.Decision.Weights), "{TaintToleration 3}")
	if minor >= 37 {
		contains(t, fmt.Sprint(c.ScoredNodes[0].Raw), "{TaintToleration 0}", "{ImageLocality 95}")
	}
	contains(t, e.recorded("web"), "holds image "+cluster.Image+" (10G), which 1 of 10 nodes hold")
}

func TestCaseFullerNodeWins(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("idle", "cpu=8 memory=32Gi"), node("busy", "cpu=8 memory=32Gi"))
	must(e.CreatePods(e.ctx, 45, func(i int) *st.PodWrapper { return pod(fmt.Sprint("tiny-", i), "").Node("idle") }))(t)
	e.add(pod("large", "cpu=2").Node("busy"))
	e.start(detail)
	c := e.placed(e.add(pod("web", "cpu=100m memory=100Mi")))

	equal(t, "choice", []string{c.SelectedNode, c.Decision.DecidedBy}, []string{"busy", "NodeResourcesFit"})
	equal(t, "CPU on idle", inputs(c, "idle", "NodeResourcesFit")[0].Usage, &schema.Usage{Resource: "cpu", Weight: 1, Asked: "100m", Requested: "0", Counted: "4500m", Allocatable: "8"})
	contains(t, e.recorded("web", "--node", "idle"), "idle ranked 2 of 2", "it lost most on NodeResourcesFit", "cpu: 0 of 8 requested, counted as 4500m")
}

func TestCaseEmptyNodeWasNotConsidered(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(300, "cpu=4 memory=8Gi")
	e.addNodes(node("x-empty", "cpu=4 memory=8Gi"))
	must(e.CreatePods(e.ctx, 300, func(i int) *st.PodWrapper { return pod(fmt.Sprint("half-", i), "cpu=2").Node(fmt.Sprintf("n%03d", i)) }))(t)
	e.start()
	// The search moves on through the nodes, so it soon leaves the empty one out.
	var c *schema.Cycle
	for c == nil || c.SelectedNode == "x-empty" {
		if c != nil {
			e.remove(pod("web", "").Obj())
		}
		c = e.placed(e.add(pod("web", "cpu=1").Annotation(schema.LevelAnnotation, "full")))
	}
	equal(t, "counts", c.Nodes, schema.NodeCounts{Total: 301, Evaluated: 144, Feasible: 144, Scored: 144})
	contains(t, c.Summary, "the search stopped at 144 of 301 nodes")
	contains(t, e.recorded("web", "--node", "x-empty"), "x-empty was not considered: the search stopped once it had 144 feasible nodes")

	brief := e.placed(e.add(pod("brief", "cpu=1")))
	unlisted := slices.IndexFunc(c.Ranked(), func(n schema.RankedNode) bool {
		return !slices.ContainsFunc(brief.Top, func(top schema.RankedNode) bool { return top.Node == n.Node })
	})
	output := e.recorded("brief", "--node", c.Ranked()[unlisted].Node)
	contains(t, output, "Level top did not record", schema.LevelAnnotation+"=full")
	lacks(t, output, "was not considered")

	time.Sleep(time.Second) // Creation times are cut to the second.
	e.addNodes(node("late", "cpu=4"))
	contains(t, e.recorded("web", "--node", "late"), "late was created after attempt 1")
}

func TestCaseSkewAfterARollout(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(3, "cpu=8")
	for i, on := range []string{"n000", "n000", "n001", "n001", "n002"} {
		e.add(pod(fmt.Sprint("old-", i), "").Label("app", "web").Node(on))
	}
	e.start()
	c := e.placed(e.add(pod("new", "").Label("app", "web").
		SpreadConstraint(1, v1.LabelHostname, v1.DoNotSchedule, st.MakeLabelSelector().Label("app", "web").Obj(), nil, nil, nil, nil)))

	const plugin, key = "PodTopologySpread", v1.LabelHostname
	equal(t, "pods per domain", c.Evidence, []schema.Evidence{
		{Plugin: plugin, Constraint: &schema.Constraint{Key: key, Selector: "app=web", MaxSkew: 1, Required: true, Minimum: 1, Domains: 3, AtMinimum: 1}},
		{Plugin: plugin, Domain: &schema.Domain{Key: key, Value: "n002", Pods: 1}},
		{Plugin: plugin, Domain: &schema.Domain{Key: key, Value: "n000", Pods: 2}},
		{Plugin: plugin, Domain: &schema.Domain{Key: key, Value: "n001", Pods: 2}},
	})
	equal(t, "skew", e.evidenceOf(c, "n000").Evidence[0].Skew, &schema.Skew{Key: key, Value: "n000", Pods: 2, Minimum: 1, Skew: 2, MaxSkew: 1})
	contains(t, e.recorded("new"), "kubernetes.io/hostname=n002 has 1 matching pod", "skew 2 would exceed maxSkew 1")
}

func TestCasePreferencesBehindAScore(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("ssd", "cpu=4").Label("disk", "ssd"), node("busy", "cpu=4").Taints([]v1.Taint{{Key: "busy", Effect: v1.TaintEffectPreferNoSchedule}}))
	owned := e.replicaSet("web")
	e.add(owned(pod("web-1", "")).Node("busy"))
	e.start(detail)
	c := e.placed(e.add(owned(pod("web-2", "")).NodeAffinity(preferring("disk", "ssd", 30)).
		PodAntiAffinity(v1.LabelHostname, st.MakeLabelSelector().Label("app", "web").Obj(), st.PodAntiAffinityWithPreferredReq)))

	equal(t, "affinity", inputs(c, "ssd", "NodeAffinity")[0].Preference, &schema.Preference{Term: "disk In (ssd)", Weight: 30, Matched: true})
	equal(t, "taint", inputs(c, "busy", "TaintToleration")[0].Taint, &schema.Taint{Key: "busy", Effect: "PreferNoSchedule"})
	equal(t, "spreading", inputs(c, "busy", "PodTopologySpread")[0].Domain, &schema.Domain{Key: v1.LabelHostname, Value: "busy", Pods: 1})
	equal(t, "other pods", inputs(c, "busy", "InterPodAffinity")[0].Preference, &schema.Preference{Term: "pods in kubernetes.io/hostname=busy", Weight: -1, Matched: true})
	equal(t, "constraint", c.Evidence[0].Constraint, &schema.Constraint{Key: v1.LabelHostname, Selector: "app=web", MaxSkew: 3, Default: true})
	contains(t, e.recorded("web-2"), "a default of the scheduler", "misses the preference for disk In (ssd)")
}

// byPlugin drops the order of the plugins, which each cycle chooses for its own rows.
func byPlugin(nodes []schema.RankedNode) []schema.RankedNode {
	for _, n := range nodes {
		slices.SortFunc(n.Plugins, func(a, b schema.PluginScore) int { return strings.Compare(a.Plugin, b.Plugin) })
	}
	return nodes
}

func TestCaseBatchedPodsShowTheRankingThatWasUsed(t *testing.T) {
	e := newEnv(t)
	check(t, e.CreateNodes(e.ctx, 8, func(i int) *st.NodeWrapper {
		return node(fmt.Sprint("n", i), fmt.Sprintf("cpu=%d memory=8Gi pods=1", 2+i))
	}))
	pods := must(e.CreatePods(e.ctx, 5, func(i int) *st.PodWrapper { return pod(fmt.Sprint("web-", i), "cpu=1") }))(t)
	e.startWith(cluster.SchedulerOptions{Env: []string{full}, Config: "profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List}}]}]"})

	cycles, batched := map[string]*schema.Cycle{}, ""
	for _, p := range pods {
		cycles[string(p.UID)] = e.placed(p)
	}
	for _, p := range pods {
		if c := cycles[string(p.UID)]; c.Path == schema.Batched {
			origin := cycles[c.Batch.OriginUID]
			equal(t, "link", c.Links, []schema.Link{{TraceID: schema.TraceIDOf(c.Batch.OriginUID), SpanID: origin.ID}})
			equal(t, "the origin's path", origin.Path, schema.Scored)
			equal(t, "what was left of the ranking", byPlugin(c.Ranked()), byPlugin(origin.Ranked()[origin.Nodes.Scored-c.Nodes.Scored:]))
			equal(t, "rank 1", c.Top[0].Node, e.get(p).Spec.NodeName)
			batched = p.Name
		}
	}
	if batched == "" {
		t.Fatal("no pod was batched")
	}
	contains(t, e.recorded(batched), "in a ranking reused from a like pod", "The ranking was made for the pod with UID")
}

func TestCaseBatchedPodsShowTheRescoredNode(t *testing.T) {
	e := newEnv(t)
	if minor < 37 {
		t.Skip("before 1.37 batching needs one pod to a node")
	}
	e.addNodes(node("large", "cpu=64 memory=64Gi"), node("small", "cpu=8 memory=8Gi"), node("tiny", "cpu=4 memory=4Gi"))
	pods := must(e.CreatePods(e.ctx, 4, func(i int) *st.PodWrapper { return pod(fmt.Sprint("web-", i), "cpu=1 memory=1Gi") }))(t)
	e.startWith(cluster.SchedulerOptions{Config: "profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List}}]}]"})
	var totals []int64
	rescored := 0
	for _, p := range pods {
		c := e.placed(p)
		if totals = append(totals, c.Top[0].Score); c.Batch != nil && c.Batch.Rescored == "large" {
			rescored++
		}
	}
	if slices.Sort(totals); rescored == 0 || len(slices.Compact(totals)) != 4 {
		t.Errorf("%d pods were rescored, and the winner's totals are %v", rescored, totals)
	}
}
