package observer

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-base/metrics/testutil"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/sampling"
	record "github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	node       = cluster.Node
	registered = sync.OnceFunc(registerMetrics)
)

// script plays the API server's watches to an observer, and is its sink.
type script struct {
	*observer
	t       *testing.T
	feeds   map[reflect.Type]*feed
	version uint64
	records []record.Record
}

func newScript(t *testing.T, policy sampling.Policy, nodes ...*st.NodeWrapper) *script {
	registered()
	skippedOutcomes.Reset()
	s := &script{t: t, feeds: map[reflect.Type]*feed{}}
	c := sandboxtest.New(t, record.Top)
	c.Nodes(nodes...)
	records := recorder.New(recorder.Config{Sampling: policy, TopNodes: 3, TopPlugins: 3, Grades: headroom.DefaultGrades()}, s)
	s.observer = newObserver(sandbox.Follow(c.Sandbox, records), records, report.Assumptions{Profiles: []string{v1.DefaultSchedulerName}, Support: report.Supported})
	s.patience = 0
	return s
}

func traced(t *testing.T, nodes ...*st.NodeWrapper) *script {
	return newScript(t, sampling.All(record.Top), nodes...)
}

func (s *script) Submit(r record.Record) {
	narrate.Finish(r)
	s.records = append(s.records, r)
}
func (*script) Pressured() bool       { return false }
func (*script) Close(context.Context) {}

func (s *script) feedOf(object sandbox.Object) *feed {
	kind := reflect.TypeOf(object)
	if s.feeds[kind] == nil {
		s.feeds[kind] = s.backlog.newFeed(schema.GroupVersionKind{Version: "v1", Kind: kind.Elem().Name()})
		s.feeds[kind].listed = true
	}
	return s.feeds[kind]
}

func (s *script) send(kind changeKind, object sandbox.Object) *change {
	s.version++
	c := &change{feed: s.feedOf(object), kind: kind, object: object.DeepCopyObject().(sandbox.Object), version: s.version, seen: time.Now()}
	s.backlog.add(c)
	return c
}

func (s *script) create(name, amounts string, priority int32) *v1.Pod {
	return s.add(cluster.Pod(name, amounts).Priority(priority))
}

func (s *script) add(wanted *st.PodWrapper) *v1.Pod {
	pod := wanted.Obj()
	pod.UID = types.UID(pod.Name)
	corev1.SetObjectDefaults_Pod(pod)
	s.send(updated, pod)
	return pod
}

func (s *script) bind(pod *v1.Pod, node string) *change {
	pod.Spec.NodeName = node
	pod.Status.NominatedNodeName = ""
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue}}
	return s.send(updated, pod)
}

func (s *script) fail(pod *v1.Pod, message, nominated string) *change {
	pod.Status.NominatedNodeName = nominated
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: v1.PodReasonUnschedulable, Message: message}}
	return s.send(updated, pod)
}

func (s *script) evict(pod *v1.Pod) {
	pod.Status.Conditions = []v1.PodCondition{{
		Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: v1.PodReasonPreemptionByScheduler,
		Message: "default-scheduler: preempting to accommodate a higher priority pod",
	}}
	s.send(deleted, pod)
}

// settle handles all that was sent.
func (s *script) settle() {
	s.t.Helper()
	for {
		later := time.Now().Add(settle)
		if c, _ := s.backlog.next(later); c != nil {
			s.handle(c)
		} else if !s.catchUp(later) {
			break
		}
	}
	sandboxtest.Equal(s.t, "panics", s.observer.records.Stats().Panics, 0)
}

func (s *script) cycles(pod *v1.Pod) (cycles []*record.Cycle) {
	s.t.Helper()
	s.settle()
	for _, r := range s.records {
		if r.Pod.Name == pod.Name && r.Cycle != nil {
			cycles = append(cycles, r.Cycle)
		}
	}
	return cycles
}

func (s *script) last(pod *v1.Pod) *record.Cycle {
	s.t.Helper()
	cycles := s.cycles(pod)
	if len(cycles) == 0 {
		s.t.Fatalf("%s has no cycle", pod.Name)
	}
	return cycles[len(cycles)-1]
}

func (s *script) evictions() (evictions []*record.Eviction) {
	s.settle()
	for _, r := range s.records {
		if r.Eviction != nil {
			evictions = append(evictions, r.Eviction)
		}
	}
	return evictions
}

func (s *script) hasSkipped(kind outcome, reason skip, want float64) {
	s.t.Helper()
	s.settle()
	got, _ := testutil.GetCounterMetricValue(skippedOutcomes.WithLabelValues(string(kind), string(reason)))
	sandboxtest.Equal(s.t, fmt.Sprint("skipped: ", kind, " ", reason), got, want)
}

func growing(n int) (nodes []*st.NodeWrapper) {
	for i := range n {
		nodes = append(nodes, node(fmt.Sprintf("n%03d", i), fmt.Sprintf("cpu=%d memory=%dGi", 2+i, 2+i)))
	}
	return nodes
}

func TestTheRealNodeHasItsTrueRank(t *testing.T) {
	for _, test := range []struct {
		node, amounts, summary string
		agreement              record.Agreement
		rank                   int
	}{
		{"n004", "cpu=1 memory=1Gi", "Chose n004: NodeResourcesFit decided", record.Best, 1},
		{"n003", "cpu=1 memory=1Gi", "Chose n003, which the observer ranks 2 of 5, 3 behind n004", record.Outscored, 2},
		{"n000", "cpu=1 memory=1Gi", "profile may differ", record.Outscored, 5},
		{"n004", "cpu=6 memory=6Gi", "it is the only node of 5 that fits", record.Best, 1},
		{"n000", "cpu=3 memory=3Gi", "which the observer would reject (NodeResourcesFit: Insufficient cpu", record.WouldReject, 4},
		{"n000", "cpu=9 memory=9Gi", "would reject", record.WouldReject, 1},
	} {
		t.Run(test.summary, func(t *testing.T) {
			s := traced(t, growing(5)...)
			pod := s.create("web", test.amounts, 0)
			s.bind(pod, test.node)
			c := s.last(pod)
			sandboxtest.Contains(t, c.Summary, test.summary)
			sandboxtest.Equal(t, "outcome", []any{c.SelectedNode, c.Observed.Agreement, c.Observed.Rank, len(c.Observed.Plugins)}, []any{test.node, test.agreement, test.rank, 3})
			sandboxtest.Equal(t, "rank 1 is the node", c.Top[0].Node == test.node, test.rank == 1)
			sandboxtest.Equal(t, "a plugin decided", c.Decision.DecidedBy != "", test.agreement == record.Best && c.Nodes.Scored > 1)
			sandboxtest.Equal(t, "what was not seen", []any{c.Attempt, c.Queue, len(c.Phases), len(c.Events), c.End.Sub(c.Start)}, []any{0, record.Queue{}, 0, 0, time.Duration(0)})
		})
	}
}

func TestANodeIsScoredUnlessPreFilterRejectsThePod(t *testing.T) {
	s := traced(t, growing(3)...)
	noClaim := s.add(cluster.Pod("no-claim", "cpu=1").PVC("missing"))
	elsewhere := s.add(cluster.Pod("elsewhere", "cpu=1").NodeAffinityIn("metadata.name", []string{"n002"}, st.NodeSelectorTypeMatchFields))
	for _, pod := range []*v1.Pod{noClaim, elsewhere} {
		s.bind(pod, "n000")
		sandboxtest.Equal(t, pod.Name, []any{s.last(pod).Observed.Agreement, s.last(pod).Observed.Rank > 0}, []any{record.WouldReject, pod == elsewhere})
	}
	sandboxtest.Contains(t, s.last(noClaim).Observed.Caveats[0], `"missing" not found`)
}

func TestALargeClusterIsSampledWithTheRealNode(t *testing.T) {
	s := traced(t, growing(400)...)
	best, worst := s.create("best", "cpu=1 memory=1Gi", 0), s.create("worst", "cpu=1 memory=1Gi", 0)
	s.bind(best, "n399")
	s.bind(worst, "n000")
	c := s.last(best)
	sandboxtest.Equal(t, "best", []any{c.Observed.Agreement, c.Nodes.Scored}, []any{record.Best, 188 + 1})
	sandboxtest.Contains(t, c.Summary, "the observer searched 189 of 400 nodes")
	sandboxtest.Equal(t, "worst", s.last(worst).Observed.Agreement, record.Outscored)
}

func TestOutcomesThatOvertookAreExplainedInTheSchedulersOrder(t *testing.T) {
	s := traced(t, node("large", "cpu=5"), node("small", "cpu=4"))
	first, second, third := s.create("first", "cpu=3", 0), s.create("second", "cpu=3", 0), s.create("third", "cpu=3", 0)
	s.fail(third, "0/2 nodes are available: 2 Insufficient cpu. preemption: not helpful", "")
	s.bind(second, "small")
	s.bind(first, "large")
	got := []any{s.last(first).Path, s.last(second).Path, s.last(third).Observed.Agreement}
	sandboxtest.Equal(t, "outcomes", got, []any{record.Scored, record.OnlyFeasible, record.SameReasons})
}

func TestAnOutcomeWaitsForOneThatItOvertook(t *testing.T) {
	s := traced(t, node("large", "cpu=5"), node("small", "cpu=4"))
	s.patience = maxOvertake
	first, second := s.create("first", "cpu=3", 0), s.create("second", "cpu=3", 0)
	s.bind(second, "small")
	late := s.bind(first, "large")
	s.backlog.remove(late)
	time.AfterFunc(10*time.Millisecond, func() { s.backlog.arrivals <- late })
	sandboxtest.Equal(t, "agreement", s.last(second).Observed.Agreement, record.Best)
	sandboxtest.Equal(t, "what is kept", len(s.turns)+len(late.feed.byObject), 0)
}

func TestKindsAreMergedByResourceVersion(t *testing.T) {
	s := traced(t, node("a", "cpu=4"))
	pod := s.create("web", "cpu=1", 0)
	added := s.send(updated, node("b", "cpu=8").Obj())
	binding := s.bind(pod, "b")
	cordoned := s.send(updated, node("b", "cpu=8").Unschedulable(true).Obj())
	added.seen = binding.seen.Add(settle / 2)
	cordoned.seen = added.seen
	sandboxtest.Equal(t, "agreement", s.last(pod).Observed.Agreement, record.Best)
}

func TestAFailureIsExplainedWhenItsConditionChanges(t *testing.T) {
	s := traced(t, node("a", "cpu=1"))
	large, small := s.create("large", "cpu=2", 0), s.create("small", "cpu=1", 0)
	for _, message := range []string{"1 Insufficient cpu.", "1 Insufficient cpu.", "1 no licence."} {
		s.fail(large, "0/1 nodes are available: "+message, "")
	}
	s.fail(small, "0/1 nodes are available: 1 no licence.", "")
	cycles := s.cycles(large)
	sandboxtest.Equal(t, "cycles", []any{len(cycles), cycles[0].MainPlugin, cycles[1].Observed.Agreement}, []any{2, "NodeResourcesFit", record.OtherReasons})
	sandboxtest.Contains(t, s.last(small).Summary, "The scheduler reported: 0/1 nodes are available: 1 no licence. The observer finds room on 1 node")
}

func TestVictimAndPreemptorAreTiedInEitherOrder(t *testing.T) {
	for _, order := range []string{"victim first", "victim long before", "preemptor first", "preemptor long before"} {
		t.Run(order, func(t *testing.T) {
			s := traced(t, node("a", "cpu=1"), node("b", "cpu=1"))
			// The sandbox would take the one of lower priority.
			s.add(cluster.Pod("spared", "cpu=1").Node("a"))
			victim := s.add(cluster.Pod("victim", "cpu=1").Node("b").Priority(1))
			urgent := s.create("urgent", "cpu=1", 9)
			evict := func() { s.evict(victim) }
			nominate := func() { s.fail(urgent, "0/2 nodes are available: 2 Insufficient cpu.", "b") }
			for _, step := range map[string][]func(){
				"victim first": {evict, nominate}, "victim long before": {evict, s.settle, nominate},
				"preemptor first": {nominate, evict}, "preemptor long before": {nominate, s.settle, evict},
			}[order] {
				step()
			}
			s.bind(urgent, "b")
			cycles, evictions := s.cycles(urgent), s.evictions()
			sandboxtest.Equal(t, "cycles", []any{cycles[0].Observed.Agreement, cycles[0].Preemption.Node, cycles[1].Path}, []any{record.SameReasons, "b", record.Nominated})
			sandboxtest.Equal(t, "evictions", []any{len(evictions), evictions[0].Preemptor.Name, evictions[0].Links[0].SpanID}, []any{1, "default/urgent", cycles[0].ID})
			if order != "preemptor long before" {
				sandboxtest.Contains(t, cycles[0].Summary, "it preempts default/victim to run on b")
			}
			sandboxtest.Equal(t, "what is kept", []int{len(s.waiting), len(s.preemptions.told), len(s.preemptions.nominated), len(s.preemptions.untied), s.observer.records.Stats().Pods}, make([]int, 5))
		})
	}
}

func TestNoPreemptionIsInvented(t *testing.T) {
	s := traced(t, node("a", "cpu=1"))
	victim := s.add(cluster.Pod("victim", "cpu=1").Node("a"))
	urgent := s.create("urgent", "cpu=1", 9)
	s.fail(urgent, "0/1 nodes are available: 1 Insufficient cpu.", "")
	s.evict(victim)
	sandboxtest.Equal(t, "preemption", s.last(urgent).Preemption, nil)
	s.giveUpOnPreemptors(time.Now().Add(maxUntied))
	sandboxtest.Equal(t, "summary", s.evictions()[0].Summary, "Preempted by a pod that is not known, on a.")
}

func TestAVolumeThatWasBoundFirstHidesNoNode(t *testing.T) {
	for _, nominates := range []bool{true, false} {
		t.Run(fmt.Sprint("nominates: ", nominates), func(t *testing.T) {
			s := traced(t, growing(3)...)
			objects, err := sandbox.Read(strings.NewReader(`
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default}, spec: {storageClassName: late}}`))
			if err != nil {
				t.Fatal(err)
			}
			s.follower.Apply(objects...)
			pod := s.add(cluster.Pod("db", "cpu=1 memory=1Gi").PVC("data"))
			if nominates {
				pod.Status.NominatedNodeName = "n002"
				s.send(updated, pod)
			}
			claim := objects[1].DeepCopyObject().(*v1.PersistentVolumeClaim)
			claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": "n002"}
			s.send(updated, claim)
			sandboxtest.Equal(t, "cycles before the binding", len(s.cycles(pod)), 0)
			s.bind(pod, "n002")
			c := s.last(pod)
			sandboxtest.Equal(t, "cycle", []any{c.Path, c.Nodes.Scored, len(c.Observed.Caveats) == 0}, []any{record.Scored, 3, nominates})
		})
	}
}

func TestSomePodsGetNoCycle(t *testing.T) {
	s := traced(t, node("a", "cpu=4"))
	s.add(cluster.Pod("static", "cpu=1").Node("a"))
	s.bind(s.add(cluster.Pod("foreign", "cpu=1").SchedulerName("volcano")), "a")
	s.bind(s.create("lost", "cpu=1", 0), "nowhere")
	s.hasSkipped(bound, unknownNode, 1)
	sandboxtest.Equal(t, "records", len(s.records), 0)
}

func TestAnUnsampledPodIsTracedFromItsFirstFailure(t *testing.T) {
	s := newScript(t, sampling.Policy{Level: record.Top, Sampler: sampling.Sampler{ByRatio: true}, KeepFailures: true}, node("a", "cpu=1"))
	placed, waited := s.create("placed", "cpu=1", 0), s.create("waited", "cpu=1", 0)
	s.bind(placed, "a")
	s.fail(waited, "0/1 nodes are available: 1 Insufficient cpu.", "")
	s.send(deleted, placed)
	s.bind(waited, "a")
	s.hasSkipped(bound, notSampled, 1)
	sandboxtest.Equal(t, "cycles", []int{len(s.cycles(placed)), len(s.cycles(waited))}, []int{0, 2})
}

func TestWhatIsSkippedIsCountedAndPendingPodsAreCaughtUpOn(t *testing.T) {
	s := traced(t, node("a", "cpu=1"))
	placed, pending := s.create("placed", "cpu=1", 0), s.create("pending", "cpu=1", 0)
	s.bind(placed, "a").seen = time.Now().Add(-2 * maxLag)
	s.fail(pending, "0/1 nodes are available: 1 Insufficient cpu.", "").seen = time.Now().Add(-2 * maxLag)
	s.hasSkipped(bound, behind, 1)
	s.hasSkipped(failed, behind, 1)
	c := s.last(pending)
	sandboxtest.Equal(t, "the late cycle", []any{c.Observed.Agreement, c.Observed.Caveats}, []any{record.SameReasons, []string{lateCaveat}})

	s.feedOf(&v1.Node{}).broke()
	blind := s.create("blind", "", 0)
	s.bind(blind, "a")
	s.hasSkipped(bound, gap, 1)
	sandboxtest.Equal(t, "cycles", len(s.cycles(placed))+len(s.cycles(blind)), 0)
}

func TestARelistCountsWhatItMissed(t *testing.T) {
	s := traced(t, node("a", "cpu=4"))
	old, known := s.add(cluster.Pod("old", "").Node("a")), s.create("known", "", 0)
	s.create("vanished", "", 0)
	s.settle()
	known.Spec.NodeName = "a"
	known.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue}}
	reborn := known.DeepCopy()
	reborn.Name = old.Name
	reborn.UID = "reborn"
	s.backlog.add(&change{feed: s.feedOf(old), kind: relisted, list: []sandbox.Object{known, reborn}, seen: time.Now()})
	s.hasSkipped(bound, gap, 2)
	s.hasSkipped(vanished, gap, 1)
	sandboxtest.Equal(t, "pods, waiting and records", []int{len(sandbox.List[*v1.Pod](s.follower.Sandbox)), len(s.waiting), len(s.records)}, []int{2, 0, 0})
}

func TestAFullBacklogIsAGap(t *testing.T) {
	registered()
	b := newBacklog()
	store := &feedStore{feed: b.newFeed(schema.GroupVersionKind{Kind: "Pod"})}
	store.feed.listed = true
	for range maxBacklog {
		store.send(&change{})
	}
	var sending sync.WaitGroup
	sending.Go(func() { store.send(&change{}) })
	for b.wholeAt(time.Now()) {
		runtime.Gosched()
	}
	first, _ := b.next(time.Now().Add(settle))
	sending.Wait()
	sandboxtest.Equal(t, "reason", b.reasonToSkip(first), gap)
}
