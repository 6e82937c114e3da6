package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// variety makes nodes and pods that exercise every default plugin.
type variety struct{ *rand.Rand }

func (v variety) node(i int) *st.NodeWrapper {
	n := node(fmt.Sprintf("n%03d", i), fmt.Sprintf("cpu=%d memory=%dGi", 2+v.IntN(14), 4+v.IntN(60))).
		Label(v1.LabelTopologyZone, fmt.Sprint("z", v.IntN(3))).Label("disk", []string{"ssd", "hdd"}[v.IntN(2)])
	switch v.IntN(6) {
	case 0:
		n.Taints([]v1.Taint{{Key: "busy", Effect: v1.TaintEffectPreferNoSchedule}})
	case 1:
		n.Taints([]v1.Taint{{Key: "reserved", Effect: v1.TaintEffectNoSchedule}})
	case 2:
		n.Images(map[string]int64{cluster.Image: 900 << 20})
	}
	return n
}

func (v variety) pod(name string) *st.PodWrapper {
	p := pod(name, fmt.Sprintf("cpu=%dm memory=%dMi", 100+v.IntN(3000), 64+v.IntN(6000))).Label("app", "web")
	siblings := st.MakeLabelSelector().Label("app", "web").Obj()
	switch v.IntN(9) {
	case 0:
		p.NodeSelector(map[string]string{"disk": "ssd"})
	case 1:
		p.SpreadConstraint(1, v1.LabelTopologyZone, v1.ScheduleAnyway, siblings, nil, nil, nil, nil)
	case 2:
		p.SpreadConstraint(1, v1.LabelTopologyZone, v1.DoNotSchedule, siblings, nil, nil, nil, nil)
	case 3:
		p.PodAntiAffinity(v1.LabelHostname, siblings, st.PodAntiAffinityWithPreferredReq)
	case 4:
		p.NodeAffinity(preferring("disk", "hdd", 30))
	case 5:
		p.Toleration("reserved").ContainerPort([]v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}).Spec.Containers[0].Name = "app"
		p.Spec.Containers[0].Image = cluster.Image
	case 6:
		return pod(name, "cpu=64")
	}
	return p
}

func preferring(key, value string, weight int32) *v1.NodeAffinity {
	return &v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{
		Weight: weight, Preference: st.MakeNodeSelector().In(key, []string{value}, st.NodeSelectorTypeMatchExpressions).Obj().NodeSelectorTerms[0],
	}}}
}

func (e *env) addVariety(seed uint64, nodes int) variety {
	e.Helper()
	v, all := variety{rand.New(rand.NewPCG(seed, 0))}, make([]*st.NodeWrapper, nodes)
	for i := range all {
		all[i] = v.node(i)
	}
	e.addNodes(all...)
	return v
}

var verboseJSON = []string{"-v=10", "--logging-format=json"}

// logged is what -v=10 says of one pod. Scores are by node, then plugin.
type logged struct {
	scores              map[string]map[string]int64
	totals              map[string]int64
	evaluated, feasible int
}

// readLog scales the scores of an extender, which are logged unweighted.
func readLog(log, pod string, extenderScale int64) logged {
	l := logged{scores: map[string]map[string]int64{}, totals: map[string]int64{}}
	for line := range strings.Lines(log) {
		var entry struct {
			Msg, Node, Plugin, Extender   string
			Score                         int64
			EvaluatedNodes, FeasibleNodes int
		}
		if !strings.Contains(line, `"name":"`+pod+`"`) || json.Unmarshal([]byte(line), &entry) != nil {
			continue
		}
		switch entry.Msg {
		case "Extender scored node for pod":
			entry.Plugin, entry.Score = entry.Extender, entry.Score*extenderScale
			fallthrough
		case "Plugin scored node for pod":
			if l.scores[entry.Node] == nil {
				l.scores[entry.Node] = map[string]int64{}
			}
			l.scores[entry.Node][entry.Plugin] = entry.Score
		case "Calculated node's final score for pod":
			l.totals[entry.Node] = entry.Score
		case "Successfully bound pod to node":
			l.evaluated, l.feasible = entry.EvaluatedNodes, entry.FeasibleNodes
		}
	}
	return l
}

func (l logged) best() (nodes []string) {
	highest := slices.Max(slices.Collect(maps.Values(l.totals)))
	for node, total := range l.totals {
		if total == highest {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func TestOracleScoresEqualTheLog(t *testing.T) {
	for seed, nodes := range []int{7, 40, 150} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			e := newEnv(t)
			v, options := e.addVariety(uint64(seed), nodes), cluster.SchedulerOptions{Args: verboseJSON}
			if seed == 1 {
				url := extender{score: func(node string) int64 { return int64(node[3] % 4) }}.serve(t)
				options.Config = extenderConfig(url, "prioritizeVerb: prioritize, weight: 3")
			}
			s, compared := e.startWith(options), 0
			for i := range 18 {
				level := []schema.Level{schema.Top, schema.Detail, schema.Full}[i%3]
				p := e.add(v.pod(fmt.Sprint("p", i)).Annotation(schema.LevelAnnotation, string(level)))
				if e.attempt(p, 1).Result != schema.Success {
					e.remove(p)
					continue
				}
				c, log := e.placed(p), readLog(s.Log(), p.Name, 30)
				equal(t, "counts", []int{c.Nodes.Total, c.Nodes.Evaluated, c.Nodes.Feasible, c.Nodes.Scored}, []int{nodes, log.evaluated, log.feasible, len(log.totals)})
				equal(t, "node", c.SelectedNode, e.get(p).Spec.NodeName)
				if len(log.totals) > 0 {
					compareRanking(t, c, level, log)
					compared++
				}
			}
			if compared < 6 {
				t.Errorf("only %d pods were scored", compared)
			}
		})
	}
}

func compareRanking(t *testing.T, c *schema.Cycle, level schema.Level, log logged) {
	t.Helper()
	ranked, totals := c.Ranked(), slices.Sorted(maps.Values(log.totals))
	slices.Reverse(totals)
	plugins, rows := len(log.scores[c.SelectedNode]), map[schema.Level]int{schema.Top: 3, schema.Detail: 6, schema.Full: len(totals)}[level]
	if equal(t, "plugins, listed and cut", len(ranked[0].Plugins)+c.Decision.PluginsCut, plugins); level == schema.Top {
		plugins = 3
	}
	equal(t, "level and rank 1", []string{string(c.Level), ranked[0].Node}, []string{string(level), c.SelectedNode})
	equal(t, "size", []int{len(ranked), len(ranked[0].Plugins)}, []int{min(rows, len(totals)), plugins})
	equal(t, "the table's first rows", c.Top, ranked[:min(len(ranked), schema.MaxTop)])
	for rank, n := range ranked {
		equal(t, "total of "+n.Node, []int64{n.Score, n.Score}, []int64{log.totals[n.Node], totals[rank]})
		for _, score := range n.Plugins {
			equal(t, score.Plugin+" on "+n.Node, score.Value, log.scores[n.Node][score.Plugin])
		}
	}
	equal(t, "margin and ties", []int64{c.Decision.Margin, int64(c.Decision.TiedNodes)}, []int64{totals[0] - totals[1], int64(len(log.best()))})
	if totals[0] == totals[1] {
		equal(t, "decided by", c.Decision.DecidedBy, schema.Tie)
		return
	}
	lead := func(plugin string) int64 {
		return log.scores[ranked[0].Node][plugin] - log.scores[ranked[1].Node][plugin]
	}
	for plugin := range log.scores[c.SelectedNode] {
		if lead(plugin) > lead(c.Decision.DecidedBy) {
			t.Errorf("%s is said to decide, but %s gave more", c.Decision.DecidedBy, plugin)
		}
	}
}

// Each pod goes to stock first and is removed again, so both schedulers start from the same state.
func TestOraclePlacementsEqualStocks(t *testing.T) {
	e := newEnv(t)
	v := e.addVariety(7, 120)
	stock := e.startWith(cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler"), Args: verboseJSON, Config: "percentageOfNodesToScore: 100\nprofiles: [{schedulerName: stock}]"})
	e.startWith(cluster.SchedulerOptions{Env: []string{"SCHEDTRACE_LEVEL_RATIOS=detail=0.3,full=0.3"}, Config: "percentageOfNodesToScore: 100"})
	for i := range 25 {
		wanted := v.pod(fmt.Sprint("p", i))
		twin := &st.PodWrapper{Pod: *wanted.DeepCopy()}
		theirs := e.outcome(e.add(twin.SchedulerName("stock")))
		reason := map[bool]string{true: "FailedScheduling", false: "Scheduled"}[theirs.Spec.NodeName == ""]
		theirEvent := e.event(theirs, reason)
		e.remove(theirs)
		ours := e.outcome(e.add(wanted))
		equal(t, "Event", e.event(ours, reason).Message, strings.Replace(theirEvent.Message, " to "+theirs.Spec.NodeName, " to "+ours.Spec.NodeName, 1))
		if theirs.Spec.NodeName == "" {
			equal(t, "condition", ours.Status.Conditions[0].Message, theirs.Status.Conditions[0].Message)
			e.remove(ours)
		} else if best := readLog(stock.Log(), theirs.Name, 0).best(); !slices.Contains(best, ours.Spec.NodeName) {
			t.Errorf("%s went to %s, and stock's best are %v", ours.Name, ours.Spec.NodeName, best)
		}
	}
}

func TestOracleVerbosityChangesNothing(t *testing.T) {
	e := newEnv(t)
	e.addVariety(3, 30)
	var cycles []*schema.Cycle
	for _, verbosity := range []string{"-v=0", "-v=10"} {
		s := e.startWith(cluster.SchedulerOptions{Env: []string{full}, Args: []string{verbosity}})
		p := e.add(pod("web", "cpu=1900m memory=3333Mi").NodeAffinity(preferring(v1.LabelHostname, "n005", 100)).Toleration("reserved").Toleration("busy"))
		c := e.placed(p)
		for i, phase := range c.Phases {
			c.Phases[i] = schema.Phase{Name: phase.Name}
		}
		c.Span, c.Queue, c.Binding = schema.Span{}, schema.Queue{}, nil
		cycles = append(cycles, c)
		s.Kill()
		e.remove(p)
	}
	equal(t, "the cycle at -v=10", cycles[1], cycles[0])
}

func TestOracleFlagsEqualStocks(t *testing.T) {
	needPrograms(t)
	output := func(program, flag string) string {
		return string(must(exec.CommandContext(t.Context(), cluster.Program(program), flag).Output())(t))
	}
	equal(t, "--help", output(*tracedScheduler, "--help"), output("stock-scheduler", "--help"))
	contains(t, output(*tracedScheduler, "--version"), strings.TrimSpace(output("stock-scheduler", "--version"))+"+schedtrace-")
}

// A second Filter call of DynamicResources would make its PostFilter take the allocation away from the claim.
func TestOracleDetailWritesWhatStockWrites(t *testing.T) {
	writes := func(t *testing.T, program string) []string {
		t.Helper()
		policy, log := filepath.Join(t.TempDir(), "policy"), filepath.Join(t.TempDir(), "log")
		check(t, os.WriteFile(policy, []byte(`{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
			{"level": "Metadata", "users": ["system:kube-scheduler"], "verbs": ["create", "update", "patch", "delete"]}]}`), 0o600))
		c := startCluster(t, "--audit-policy-file="+policy, "--audit-log-path="+log)
		t.Cleanup(c.Stop)
		e := envOn(t, c)
		e.addNodes(node("a", "cpu=2").Label(v1.LabelTopologyZone, "a"), node("b", "cpu=1").Label(v1.LabelTopologyZone, "b"))
		e.apply(deviceClass + devices("a") + deviceClaim("free", "A") + allocatedClaim("held", "a") + boundVolume("bound", "a") + waitingClaim("waiting"))
		victim := e.run(pod("victim", "cpu=2"), "a", time.Hour)
		e.startWith(cluster.SchedulerOptions{Program: cluster.Program(program), Env: []string{detail}})

		stuck := e.add(withDevice(pod("stuck", "cpu=3"), "held").PVC("bound").PVC("waiting"))
		e.event(e.outcome(stuck), "FailedScheduling")
		if program == *tracedScheduler {
			rejected := e.evidenceOf(e.pending(stuck), "b")
			equal(t, "not evaluated", rejected.NotEvaluated, []string{"DynamicResources"})
			equal(t, "re-evaluated", rejected.AlsoFails[0].Plugin, "VolumeBinding")
		}
		e.event(e.add(withDevice(pod("preemptor", "cpu=2"), "free").PVC("bound").Priority(10)), "Scheduled")
		e.event(victim, "Preempted")
		e.add(pod("provisioned", "cpu=1").PVC("waiting"))
		e.eventually("the claim's node", func() bool {
			return strings.Contains(string(must(os.ReadFile(log))(t)), "persistentvolumeclaims/waiting")
		})

		var seen []string
		for line := range strings.Lines(string(must(os.ReadFile(log))(t))) {
			var entry struct {
				Verb      string
				ObjectRef struct{ Resource, Subresource, Name string }
			}
			if check(t, json.Unmarshal([]byte(line), &entry)); entry.ObjectRef.Resource != "events" && !strings.HasSuffix(entry.ObjectRef.Resource, "reviews") {
				seen = append(seen, fmt.Sprint(entry))
			}
		}
		slices.Sort(seen)
		return slices.Compact(seen) // How often a pod is retried depends on timing.
	}
	needPrograms(t)
	t.Parallel()
	stock := writes(t, "stock-scheduler")
	contains(t, strings.Join(stock, " "), "{delete {pods victim}}", "{resourceclaims status free}", "{pods binding preemptor}")
	equal(t, "writes", writes(t, *tracedScheduler), stock)
}
