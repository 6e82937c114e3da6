package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

const (
	configHeader  = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	mostAllocated = "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]"
)

// newObservedEnv checks at its end, by the audit log, that the observer asked for nothing but to read.
func newObservedEnv(t *testing.T) *env {
	t.Helper()
	policy, log := filepath.Join(t.TempDir(), "policy"), filepath.Join(t.TempDir(), "log")
	check(t, os.WriteFile(policy, []byte(`{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}`), 0o600))
	e := newOwnEnv(t, "--audit-policy-file="+policy, "--audit-log-path="+log)
	t.Cleanup(func() {
		watches := 0
		for line := range strings.Lines(string(must(os.ReadFile(log))(t))) {
			var entry struct {
				Verb, UserAgent, RequestURI string
				User                        struct{ Username string }
			}
			_ = json.Unmarshal([]byte(line), &entry) // The last line may be unfinished.
			if entry.User.Username != cluster.ObserverUser && !strings.HasPrefix(entry.UserAgent, "schedtrace-observer") {
				continue
			}
			isRead := slices.Contains([]string{"get", "list", "watch"}, entry.Verb) && entry.User.Username == cluster.ObserverUser
			if !isRead && !strings.Contains(entry.RequestURI, "/tokenreviews") && !strings.Contains(entry.RequestURI, "/subjectaccessreviews") {
				t.Errorf("the observer sent %+v", entry)
			}
			if entry.Verb == "watch" {
				watches++
			}
		}
		equal(t, "the audit log shows the observer", watches > 0, true)
	})
	return e
}

func (e *env) startStock(config string, args ...string) *cluster.Scheduler {
	e.Helper()
	return e.startWith(cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler"), Config: config, Args: args})
}

// observe gives the observer a configuration that elects a leader, and names a kubeconfig that may write.
func (e *env) observe(config string, variables ...string) *cluster.Scheduler {
	e.Helper()
	s := must(e.StartObserver(e.ctx, cluster.SchedulerOptions{Config: config, LeaderElect: true, Env: append(e.jaeger.Env(), variables...)}))(e)
	e.Cleanup(func() {
		if metrics, err := s.Metrics(e.ctx); err == nil {
			equal(e, "panics", metrics["schedtrace_panics_total"], 0)
		}
		s.Kill()
		if e.Failed() {
			e.Logf("the observer's log ends:\n%s", s.LogTail())
		}
	})
	return s
}

func (e *env) counted(observer *cluster.Scheduler, counter string, labels ...string) int {
	e.Helper()
	return int(e.metrics(observer).Sum(counter, labels...))
}

const isBound = `outcome="bound"`

func (e *env) burst(prefix string, n int, amounts string) []*v1.Pod {
	e.Helper()
	pods := must(e.CreatePods(e.ctx, n, func(i int) *st.PodWrapper { return pod(fmt.Sprint(prefix, i), amounts) }))(e)
	for _, p := range pods {
		e.outcome(p)
	}
	return pods
}

func TestObserverScoresEqualStocks(t *testing.T) {
	e := newObservedEnv(t)
	v := e.addVariety(5, 100)
	stock := e.startStock("", verboseJSON...)
	observer := e.observe("", full)
	var pods []*v1.Pod
	for i := range 30 {
		pods = append(pods, e.outcome(e.add(v.pod(fmt.Sprint("p", i)))))
	}
	for _, p := range pods {
		if p.Spec.NodeName != "" {
			e.event(p, "Scheduled") // Stock logs a binding after it shows, and before its Event.
		}
	}
	log, compared := stock.Log(), 0
	for _, p := range pods {
		if p.Spec.NodeName == "" {
			equal(t, "agreement on "+p.Name, e.attempt(p, 0).Observed.Agreement, schema.SameReasons)
			continue
		}
		c, theirs := e.placed(p), readLog(log, p.Name, 0)
		equal(t, p.Name, []any{c.Source, c.SelectedNode, c.Observed.Rank, c.Nodes.Feasible}, []any{schema.Observed, p.Spec.NodeName, 1, theirs.feasible})
		ours := map[string]map[string]int64{}
		for _, n := range c.Ranked() {
			ours[n.Node] = map[string]int64{}
			for _, score := range n.Plugins {
				ours[n.Node][score.Plugin] = score.Value
			}
		}
		equal(t, "the scores of "+p.Name, ours, theirs.scores)
		compareRanking(t, c, schema.Full, theirs)
		lacks(t, e.rawTrace(p), "scheduler.attempt", "scheduler.queue_wait_ms", "scheduler.plugin_ms", "Successfully assigned")
		compared++
	}
	equal(t, "enough pods were placed, and all agree", []any{compared > 20, e.counted(observer, cluster.Explained, `"best"`)}, []any{true, compared})
}

func TestObserverDisagreesUntilItHasTheProfile(t *testing.T) {
	e := newObservedEnv(t)
	// Above 100 nodes, each of the two scores a sample.
	e.addLikeNodes(150, "cpu=8 memory=8Gi")
	check(t, cluster.Each(150, func(i int) error {
		_, err := e.CreatePods(e.ctx, 1, func(int) *st.PodWrapper {
			return pod(fmt.Sprint("filler", i), fmt.Sprintf("cpu=%dm memory=%[1]dMi", 30*(1+i*7%150))).Node(fmt.Sprintf("n%03d", i))
		})
		return err
	}))
	e.startStock(mostAllocated)
	extender := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the extender was called") }))
	defer extender.Close()
	spans := &collector.Collector{}
	unaware := e.observe("")
	aware := e.observe(mostAllocated+"\n"+extenderConfig(extender.URL, "filterVerb: filter"), startCollector(t, spans, "grpc")...)

	const n = 20
	pods := e.burst("p", n, "cpu=500m memory=500Mi")
	e.eventually("the explanations", func() bool { return e.counted(unaware, cluster.Explained)+e.counted(aware, cluster.Explained) == 2*n })
	equal(t, "outscored, without and with the profile", []int{e.counted(unaware, cluster.Explained, "outscored"), e.counted(aware, cluster.Explained, "outscored")}, []int{n, 0})

	c := e.placed(pods[0])
	equal(t, "selected, ranked first, and decided by", []any{c.SelectedNode, c.Top[0].Node == c.SelectedNode, c.Decision.DecidedBy}, []any{e.get(pods[0]).Spec.NodeName, false, ""})
	contains(t, c.Summary, fmt.Sprintf("ranks %d of %d", c.Observed.Rank, c.Nodes.Scored), "profile may differ", "a sample of its own")
	e.eventually("the spans", func() bool { return spans.Received().Spans[schema.BindingSpan] == n })
	contains(t, schema.Decode(spans.Received().Resources)[0].Cycles[0].Observed.Caveats[0], "Extenders were not called")
}

func TestObserverExplainsFailuresPreemptionsAndClaims(t *testing.T) {
	e := newObservedEnv(t)
	e.addNodes(node("a", "cpu=2"), node("b", "cpu=2"))
	e.apply(deviceClass + devices("a") + devices("b") + deviceClaim("gpu", "A"))
	e.startStock("")
	e.observe("")

	c := e.placed(e.add(withDevice(pod("trainer", ""), "gpu")))
	equal(t, "a pod with a device", []any{c.Path, c.Nodes.Scored, c.Observed.Agreement}, []any{schema.Scored, 2, schema.Best})
	lacks(t, fmt.Sprint(c.Observed.Caveats), "claims")

	gated := e.add(pod("gated", "").SchedulingGates([]string{"example.com/quota"}))
	huge := e.add(pod("huge", "cpu=3"))
	hold := e.traceWhen(gated, func(trace *schema.Trace) bool { return len(trace.Holds) > 0 }).Holds[0]
	equal(t, "the hold", []any{hold.Source, hold.Plugin}, []any{schema.Observed, "SchedulingGates"})
	c = e.attempt(huge, 0)
	equal(t, "the failure", []any{c.Result, c.MainPlugin, c.Observed.Agreement}, []any{schema.Unschedulable, "NodeResourcesFit", schema.SameReasons})

	e.run(pod("spared", "cpu=2").Priority(5), "a", time.Hour)
	victim := e.run(pod("victim", "cpu=2").Priority(1), "b", time.Hour)
	e.outcome(e.add(pod("probe", "cpu=1"))) // The scheduler has seen both.
	urgent := e.add(pod("urgent", "cpu=2").Priority(9))
	equal(t, "the preemptor's path", e.placed(urgent).Path, schema.Nominated)
	c = e.attempt(urgent, 0)
	contains(t, c.Summary, "No node of 2 fits", "it preempts default/victim to run on b")
	trace := e.traceWhen(victim, func(trace *schema.Trace) bool { return len(trace.Evictions) > 0 })
	eviction := trace.Evictions[0]
	equal(t, "the victim", []any{len(trace.Cycles), eviction.Source, eviction.Preemptor.UID, eviction.Links[0].SpanID}, []any{0, schema.Observed, string(urgent.UID), c.ID})
}

func TestObserverCountsWhatARestartHides(t *testing.T) {
	e := newObservedEnv(t)
	e.addLikeNodes(5, "cpu=4")
	stock := e.startStock("")
	old := e.outcome(e.add(pod("old", "")))
	waiting := e.outcome(e.add(pod("waiting", "cpu=9")))
	observer := e.observe("")
	contains(t, e.attempt(waiting, 0).Observed.Caveats[0], "from a later state")
	e.placed(e.add(pod("before", "")))
	equal(t, "the trace of an old placement", must(e.backend.GetTrace(e.ctx, idOf(old)))(t), nil)

	// The observer is the last to come back.
	observer.Signal(syscall.SIGSTOP)
	stock.Kill()
	check(t, e.Restart(e.ctx))
	e.startStock("")
	const hidden = 20
	e.burst("hidden", hidden, "")
	missed := e.outcome(e.add(pod("missed", "cpu=9")))
	observer.Signal(syscall.SIGCONT)

	equal(t, "a failure in the gap", e.attempt(missed, 0).Observed.Agreement, schema.SameReasons)
	e.placed(e.add(pod("after", "")))
	equal(t, "bindings, explained and skipped", []int{e.counted(observer, cluster.Explained, isBound), e.counted(observer, cluster.Skipped, isBound, `reason="gap"`)}, []int{2, hidden})
	equal(t, "a gap was counted", e.counted(observer, cluster.Gaps, `kind="Pod"`) > 0, true)

	observer.Signal(syscall.SIGTERM)
	equal(t, "exit code", observer.Wait(time.Minute), 0)
}

func TestObserverFollowsAPodGroup(t *testing.T) {
	e := newObservedEnv(t)
	e.addLikeNodes(2, "cpu=2")
	e.addGang(3, 0)
	e.startStock("", groupGates())
	e.observe("")

	for _, member := range e.addMembers(0, 3, "1", 0) {
		c := e.placed(member)
		equal(t, "the node of "+member.GetName(), []any{c.SelectedNode, c.Observed.Rank > 0}, []any{e.get(pod(member.GetName(), "").Obj()).Spec.NodeName, true})
	}
}

func TestObserverSaysWhyItCannotStart(t *testing.T) {
	e := newEnv(t)
	noRights := "--kubeconfig=" + must(e.WriteKubeconfig(e.NobodyToken))(t)
	config := e.Path("real.yaml")
	check(t, os.WriteFile(config, []byte(configHeader+"clientConnection: {kubeconfig: "+e.Path("missing")+"}"), 0o600))
	for _, test := range []struct {
		variables, args []string
		cause           string
	}{
		{nil, []string{noRights}, "nothing to do with tracing off"},
		{e.jaeger.Env(), []string{noRights}, "list nodes"},
		{e.jaeger.Env(), []string{"--config=" + config}, "name a kubeconfig with --kubeconfig"},
		{e.jaeger.Env(), []string{noRights, "--config=" + e.Kubeconfig}, "kind: KubeSchedulerConfiguration"},
	} {
		s := must(cluster.StartProcess(e.Dir, cluster.Program("schedtrace-observer"), test.variables, append(test.args, "--secure-port=0")...))(t)
		t.Cleanup(s.Kill)
		equal(t, "exit code", s.Wait(time.Minute), 1)
		contains(t, s.Log(), test.cause)
	}
}

func TestObserverTracesAreReadByKubectlWhy(t *testing.T) {
	e := newObservedEnv(t)
	for i := range 5 {
		e.addNodes(node(fmt.Sprint("n", i), fmt.Sprintf("cpu=%d memory=%[1]dGi", 2+i)))
	}
	e.startStock(mostAllocated)
	e.startWith(cluster.SchedulerOptions{Config: "profiles: [{schedulerName: traced}]"})
	e.observe("profiles: [{schedulerName: default-scheduler}, {schedulerName: traced}]")

	e.placed(e.add(pod("web", "cpu=1 memory=1Gi")))
	contains(t, e.why("web", "--node", "n4"), "The observer ranks n4 1, ahead of the node that the scheduler chose")
	contains(t, e.why("web", "--node", "n0"), "Rank 5 against n4", "THIS NODE RANK 1")
	text := e.why("web", "--details")
	row := "5 n0 425"
	if minor == 35 {
		row = "5 n0 450" // Its NodeResourcesBalancedAllocation has another formula.
	}
	contains(t, text, "Chose n0, which the observer ranks 5 of 5", "observed beside the scheduler", row, "The scheduler chose n0.")
	lacks(t, text, "decided", "attempt 0", "no wait", "bound after")

	both := e.add(pod("both", "").SchedulerName("traced"))
	e.traceWhen(both, func(trace *schema.Trace) bool { return len(trace.Cycles) == 2 })
	text = e.why("both")
	contains(t, text, "recorded by the scheduler")
	lacks(t, text, "observe")
}
