package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	replay "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

// featureGateMutex serializes replays: feature gates are process-wide, and each cluster may need other values.
var featureGateMutex sync.Mutex

func needSandbox(t *testing.T) {
	t.Helper()
	needPrograms(t)
	if !hook.Patched {
		t.Skip("needs the patched Kubernetes: run `make test`")
	}
}

// tryReplay opens a replay as the user nobody.
func (e *env) tryReplay(use func(*replay.Cluster)) error {
	featureGateMutex.Lock()
	defer featureGateMutex.Unlock()
	config := rest.CopyConfig(e.Config)
	config.BearerToken = e.NobodyToken
	c, err := must(replay.NewLive(config, nil))(e).Open(e.ctx, replay.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	use(c)
	return nil
}

// grantReplay gives nobody the ClusterRole that we ship.
func (e *env) grantReplay() {
	e.Helper()
	e.apply(string(must(os.ReadFile("../../deploy/replay/clusterrole.yaml"))(e)) + `
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: replay}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: schedtrace-replay}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: nobody}]
`)
	e.eventually("the rights", func() bool {
		err := e.tryReplay(func(*replay.Cluster) {})
		if _, lacking := errors.AsType[*replay.PermissionError](err); !lacking {
			check(e, err)
		}
		return err == nil
	})
}

func (e *env) explain(name string) (explanation replay.Explanation) {
	e.Helper()
	check(e, e.tryReplay(func(c *replay.Cluster) { explanation = must(c.Explain(e.ctx, cluster.Namespace, name, ""))(e) }))
	return explanation
}

func TestReplayAgreesWithStock(t *testing.T) {
	needSandbox(t)
	for seed, nodes := range []int{15, 40, 120} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			t.Parallel()
			policy, log := filepath.Join(t.TempDir(), "policy"), filepath.Join(t.TempDir(), "log")
			check(t, os.WriteFile(policy, []byte(`{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": ["nobody"]}]}`), 0o600))
			// The gates are the minor's defaults.
			c := must(cluster.Start(t.Context(), cluster.NoControllerAdmission+",Priority", "--audit-policy-file="+policy, "--audit-log-path="+log))(t)
			t.Cleanup(c.Stop)
			random := synthetic.New(uint64(seed), nodes, 26)
			check(t, random.Create(t.Context(), c))
			r := &rivalry{env: envOn(t, c), outcomes: map[string]int{}, differed: sets.New[string]()}
			r.grantReplay()
			r.stock = must(c.StartScheduler(t.Context(), cluster.SchedulerOptions{
				Program: cluster.Program("stock-scheduler"), Args: verboseJSON,
				Config: "percentageOfNodesToScore: 100\nprofiles: [{pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesPercentage: 100}}]}]",
			}))(t)
			t.Cleanup(r.stock.Kill)

			for _, pod := range random.Pending {
				r.compare(pod)
			}
			t.Log(r.outcomes)
			if r.outcomes["scored"] < 4 || r.outcomes["rejected"] == 0 {
				t.Errorf("too little was compared: %v", r.outcomes)
			}
			equal(t, "the plugins that score otherwise", sets.List(r.differed), map[int][]string{35: {"NodeResourcesBalancedAllocation"}}[minor])
			equal(t, "the verbs in the audit log", auditedVerbs(t, log), []string{"get", "list"})
		})
	}
}

// rivalry gives one pod after another to a replay and to stock.
type rivalry struct {
	*env
	stock    *cluster.Scheduler
	assumed  report.Assumptions
	outcomes map[string]int
	// differed has the plugins whose scores were not stock's, as the replay had said.
	differed sets.Set[string]
}

func (r *rivalry) compare(wanted *v1.Pod) {
	r.Helper()
	var replayed sandbox.Result
	check(r, r.tryReplay(func(c *replay.Cluster) {
		c.Apply(must(r.pods.Create(r.ctx, wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))(r))
		replayed = must(c.Explain(r.ctx, wanted.Namespace, wanted.Name, ""))(r).Result
		r.assumed = c.Assumed
	}))
	equal(r, "the version", r.assumed.Version, fmt.Sprint("1.", minor))
	pod := must(r.pods.Create(r.ctx, wanted, metav1.CreateOptions{}))(r)
	defer r.remove(pod)
	// A pod whose volume is yet to be bound gets no further than its nomination.
	waitsForVolume := slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return strings.HasSuffix(v.PersistentVolumeClaim.ClaimName, "-waiting") })
	r.eventually("stock's word on "+pod.Name, func() bool {
		pod = r.get(pod)
		return pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || len(pod.Status.Conditions) > 0
	})
	node := cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)

	switch {
	case node == "":
		r.outcomes["rejected"]++
		equal(r, pod.Name+": the node", replayed.Node+replayed.Nominated, "")
		r.compareMessage(pod)
	case replayed.Nominated != "":
		r.outcomes["preempted"]++
		equal(r, pod.Name+": the nominated node", replayed.Nominated, node)
		for _, victim := range replayed.Victims {
			r.event(victim, "Preempted")
		}
		if !waitsForVolume {
			r.event(pod, "Scheduled")
		}
	case replayed.Cycle.Nodes.Feasible < 2:
		r.outcomes["only one node"]++
		equal(r, pod.Name+": the only node", replayed.Node, node)
		equal(r, pod.Name+": stock's scores", len(readLog(r.stock.Log(), pod.Name, 0).totals), 0)
	default:
		r.outcomes["scored"]++
		r.compareScores(pod.Name, replayed.Cycle)
		if !waitsForVolume {
			r.compareScores(pod.Name, r.explain(pod.Name).Cycle) // As if it arrived now, it meets the same cluster.
		}
	}
}

func (r *rivalry) compareMessage(pod *v1.Pod) {
	r.Helper()
	checked := r.explain(pod.Name).Check
	// Earlier minors word what follows the nodes' reasons otherwise.
	if checked.Agreement != report.Equal && (checked.Agreement != report.SameRejections || r.assumed.Version == r.assumed.BuiltOn) {
		r.Errorf("%s: %+v", pod.Name, checked)
	}
	r.outcomes[string(checked.Agreement)]++
}

func (r *rivalry) compareScores(pod string, cycle *schema.Cycle) {
	r.Helper()
	var log logged
	r.eventually("stock's scores", func() bool {
		log = readLog(r.stock.Log(), pod, 0)
		return len(log.totals) > 0
	})
	equal(r, pod+": scored nodes", []int{cycle.Nodes.Feasible, len(cycle.Ranked())}, []int{len(log.totals), len(log.totals)})
	for _, ranked := range cycle.Ranked() {
		total := ranked.Score
		for _, score := range ranked.Plugins {
			stocks := log.scores[ranked.Node][score.Plugin]
			stated := slices.ContainsFunc(r.assumed.Differences, func(d report.Difference) bool { return d.Plugin == score.Plugin })
			if stated && score.Value != stocks {
				r.differed.Insert(score.Plugin)
				total += stocks - score.Value
			} else {
				equal(r, pod+": "+score.Plugin+" on "+ranked.Node, score.Value, stocks)
			}
		}
		equal(r, pod+": the total of "+ranked.Node, total, log.totals[ranked.Node])
	}
}

func auditedVerbs(t *testing.T, path string) []string {
	t.Helper()
	verbs := sets.New[string]()
	for line := range strings.Lines(string(must(os.ReadFile(path))(t))) {
		var entry struct{ Verb string }
		// The server may be writing the last line.
		if strings.HasSuffix(line, "\n") {
			check(t, json.Unmarshal([]byte(line), &entry))
			verbs.Insert(entry.Verb)
		}
	}
	return sets.List(verbs)
}
