package whatif_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/cli/render"
	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/whatif"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func pdb(name, rule string) string {
	return object("policy/v1", "PodDisruptionBudget", name, "spec: {selector: {matchLabels: {app: web}}, "+rule+"}")
}

// drainSummary has the lengths of the lists of a report.Drain.
type drainSummary struct {
	counts
	Succeeds                                                           bool
	Flag                                                               string
	Untried                                                            report.CauseKind
	Blocked, WouldFit, Lost, Staying, Terminating, Returning, Stranded int
}

func TestDrain(t *testing.T) {
	// Two of its pods are on a, and the other nodes can take two more.
	fourReplicas := deployment("web", 4, twoCPUs)
	const onA = "nodeSelector: {kubernetes.io/hostname: a}"
	const operatorPod = `{apiVersion: v1, kind: Pod, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}, spec: {nodeName: a, containers: [{name: c}]},
  metadata: {name: db-1, labels: {app: web}, ownerReferences: [{apiVersion: example.invalid/v1, kind: Database, name: db, uid: db, controller: true}]}}`
	for name, c := range map[string]struct {
		installed      texts
		loaded         string
		flags          whatif.DrainOptions
		isNodeNotReady bool
		expected       drainSummary
	}{
		"all move":         {installed: texts{fourReplicas}, expected: drainSummary{Scheduled: 2, Succeeds: true}},
		"insufficient CPU": {installed: texts{deployment("web", 5, twoCPUs)}, expected: drainSummary{Scheduled: 1, Pending: 1}},
		"two nodes":        {installed: texts{fourReplicas}, flags: whatif.DrainOptions{Nodes: sets.New("a", "b")}, expected: drainSummary{Scheduled: 1, Pending: 2}},
		"a nodeSelector":   {installed: texts{deployment("web", 1, podSpec("1", onA))}, expected: drainSummary{Pending: 1}},
		"a toleration":     {installed: texts{deployment("web", 1, podSpec("1", onA+", tolerations: [{operator: Exists}]"))}, expected: drainSummary{Scheduled: 1, Returning: 1}},
		"a nodeName":       {installed: texts{deployment("web", 1, podSpec("1", "nodeName: a"))}, expected: drainSummary{Scheduled: 1, Returning: 1}},
		"a DaemonSet":      {installed: texts{workload("DaemonSet", "agent", "", twoCPUs)}, expected: drainSummary{Staying: 1, Succeeds: true}},
		"a static pod": {loaded: "{apiVersion: v1, kind: Pod, metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: a}}",
			expected: drainSummary{Staying: 1, Succeeds: true}},
		"a bare pod":    {installed: texts{pod("lone", twoCPUs)}, expected: drainSummary{Flag: "--force", Lost: 1}},
		"--force":       {installed: texts{pod("lone", twoCPUs)}, flags: whatif.DrainOptions{Force: true}, expected: drainSummary{Lost: 1, Succeeds: true}},
		"local storage": {installed: texts{deployment("web", 1, podSpec("1", "volumes: [{name: v, emptyDir: {}}]"))}, expected: drainSummary{Scheduled: 1, Flag: "--delete-emptydir-data"}},

		"a PDB that allows none":     {installed: texts{fourReplicas, pdb("web", "minAvailable: 4")}, expected: drainSummary{Blocked: 2, WouldFit: 2}},
		"a PDB that allows one":      {installed: texts{fourReplicas, pdb("web", "maxUnavailable: 1")}, expected: drainSummary{Scheduled: 2, Succeeds: true}},
		"a PDB that does not refill": {installed: texts{fullWeb, pdb("web", "maxUnavailable: 1")}, expected: drainSummary{Pending: 1, Blocked: 1}},
		"two PDBs":                   {installed: texts{fourReplicas, pdb("one", "minAvailable: 0"), pdb("two", "minAvailable: 0")}, expected: drainSummary{Blocked: 2, WouldFit: 2}},
		"--disable-eviction": {installed: texts{fourReplicas, pdb("web", "minAvailable: 4")}, flags: whatif.DrainOptions{DisableEviction: true},
			expected: drainSummary{Scheduled: 2, Succeeds: true}},
		"an operator's pod": {loaded: operatorPod, installed: texts{pdb("web", "maxUnavailable: 1")}, expected: drainSummary{Scheduled: 1, Succeeds: true}},

		"ordinals":                  {installed: texts{workload("StatefulSet", "db", "replicas: 2,", podSpec("1", onA))}, expected: drainSummary{Pending: 2, Untried: report.WaitingForOrdinal}},
		"a Job with retries":        {installed: texts{job("", "1")}, expected: drainSummary{Scheduled: 1, Succeeds: true}},
		"a Job without retries":     {installed: texts{job("backoffLimit: 0,", "1")}, expected: drainSummary{Pending: 1, Untried: report.JobFailed}},
		"a Job ignores evictions":   {installed: texts{job("backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]},", "1")}, expected: drainSummary{Scheduled: 1, Succeeds: true}},
		"a dead node's Deployment":  {installed: texts{deployment("web", 1, twoCPUs)}, isNodeNotReady: true, expected: drainSummary{Scheduled: 1, Terminating: 1}},
		"a dead node's StatefulSet": {installed: texts{workload("StatefulSet", "db", "", twoCPUs)}, isNodeNotReady: true, expected: drainSummary{Pending: 1, Terminating: 1, Untried: report.StuckTerminating}},
		"a victim stays Pending": {installed: texts{urgent, deployment("api", 1, podSpec("3", "priorityClassName: urgent")), deployment("batch", 2, podSpec("3", ""))},
			expected: drainSummary{Scheduled: 1, Stranded: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.load(c.loaded)
			f.install(c.installed...)
			edit(f, func(node *v1.Node) {
				if c.isNodeNotReady && node.Name == "a" {
					node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown}}
				}
			})
			c.flags.Nodes, c.flags.PodSelector, c.flags.IgnoreDaemonSets = c.flags.Nodes.Union(sets.New("a")), labels.Everything(), true
			d := must(whatif.Drain(t.Context(), f.getOptions(), c.flags))(t)
			t.Log("\n" + render.Drain(d, "default", render.View{}))
			actual := drainSummary{counts: d.FitCounts, Succeeds: d.Succeeds(), Untried: cmp.Or(listUntriedKinds(d.WhatIf)...),
				Lost: len(d.Lost), Staying: len(d.Staying), Terminating: len(d.Terminating), Returning: len(d.Returning), Stranded: d.CountStrandedVictims()}
			for _, flag := range d.RequiredFlags {
				actual.Flag += flag.Flag
			}
			for _, blocking := range d.PDBs {
				actual.Blocked += len(blocking.Pods)
				actual.WouldFit += blocking.WouldFit
			}
			if actual != c.expected {
				t.Errorf("got %+v\nexpected %+v", actual, c.expected)
			}
			for _, group := range d.Groups {
				Equal(t, "a fix uncordons the node", slices.ContainsFunc(group.Fixes, func(fix advice.Fix) bool { return fix.Kind == advice.Uncordon }), false)
			}
		})
	}
}

func TestConfigComparesPackingWithSpreading(t *testing.T) {
	for _, name := range []string{"default-scheduler", "packer"} {
		f := newFixture(t)
		f.install(job("parallelism: 3,", "1"), workload("DaemonSet", "agent", "", podSpec("1", "")))
		path := filepath.Join(t.TempDir(), "packing.yaml")
		text := "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [{schedulerName: " + name +
			", pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c := must(whatif.Compare(t.Context(), f.getOptions(), must(cluster.ReadProfile(path))(t)))(t)
		t.Log("\n" + render.Comparison(c, "default", render.View{}))
		summarize := func(l report.Layout) []int { return []int{l.Scheduled, l.NodesInUse, l.CPUPercent, l.InOneZone} }
		Equal(t, "today", summarize(c.Today), []int{3, 3, 50, 0})
		Equal(t, "proposed", summarize(c.Proposed), []int{3, 1, 100, 1})
	}
}

func TestADrainThatAPDBBlocksGetsFixes(t *testing.T) {
	const hpa = "spec: {minReplicas: 1, maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"
	small := podSpec("1", "")
	for name, c := range map[string]struct {
		installed texts
		// expected has the commands of all fixes, and the start of each next step.
		expected texts
	}{
		"an only replica": {texts{deployment("web", 1, small), pdb("web", "minAvailable: 1")}, texts{"kubectl scale deployment/web -n default --current-replicas=1 --replicas=2"}},
		"all replicas must stay": {texts{deployment("web", 3, small), pdb("web", "maxUnavailable: 0")},
			texts{`kubectl patch poddisruptionbudget/web -n default -p '{"spec":{"maxUnavailable":1}}'`}},
		"either change": {texts{deployment("web", 2, small), pdb("web", "minAvailable: 2")},
			texts{"kubectl scale deployment/web", `kubectl patch poddisruptionbudget/web -n default -p '{"spec":{"maxUnavailable":1,"minAvailable":null}}'`}},
		"an HPA": {texts{deployment("web", 1, small), pdb("web", "minAvailable: 1"), object("autoscaling/v2", "HorizontalPodAutoscaler", "web", hpa)},
			texts{`kubectl patch horizontalpodautoscaler/web -n default -p '{"spec":{"maxReplicas":2,"minReplicas":2}}'`, "kubectl scale deployment/web"}},
		"a StatefulSet's only replica": {texts{workload("StatefulSet", "web", "", small), pdb("web", "minAvailable: 1")}, texts{"Run a second replica of StatefulSet default/web"}},
		"no capacity":                  {texts{deployment("web", 3, podSpec("4", "")), pdb("web", "minAvailable: 3")}, texts{"# Add the 2 nodes", "kubectl scale", "# Add the node", "kubectl patch"}},
		"two PDBs":                     {texts{deployment("web", 3, small), pdb("a", "minAvailable: 1"), pdb("b", "minAvailable: 1")}, texts{"Narrow the selector of PDB a or b"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.install(c.installed...)
			blocking := must(whatif.Drain(t.Context(), f.getOptions(), whatif.DrainOptions{Nodes: sets.New("a"), PodSelector: labels.Everything()}))(t).PDBs[0]
			var actual texts
			for _, fix := range blocking.Fixes {
				actual = append(actual, fix.Commands...)
			}
			for _, step := range blocking.NextSteps {
				actual = append(actual, step.Text)
			}
			if !slices.EqualFunc(actual, c.expected, strings.HasPrefix) {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}
