package recorder

import (
	"context"
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/sampling"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// hookCaller calls the hooks as the patches do, for a cluster of 5,000 nodes and plugins with no accessors.
// The end-to-end tests cover the real ones.
type hookCaller struct {
	fwk.Handle
	fwk.NodeInfoLister
	fwk.SharedLister

	tracer *Tracer
	hooks  *hook.Hooks
	ctx    context.Context
	nodes  []fwk.NodeInfo
	names  []string
	scores []fwk.NodePluginScores
	state  fwk.CycleState

	// These sum up the records: their sizes, the attempts that they account for, and the last cycle.
	bytes, attempts int
	last            *schema.Cycle
}

type plugin string

func (p plugin) Name() string { return string(p) }

var plugins = []fwk.Plugin{plugin("TaintToleration"), plugin("NodeResourcesFit"), plugin("VolumeBinding"), plugin("PodTopologySpread"),
	plugin("DynamicResources"), plugin("NodeResourcesBalancedAllocation"), plugin("ImageLocality")}

func (*hookCaller) TraceFilters() []fwk.FilterPlugin                        { return nil }
func (*hookCaller) TraceScorers() []hook.Scorer                             { return nil }
func (*hookCaller) TraceRawScores(n fwk.NodePluginScores) []fwk.PluginScore { return n.Scores }
func (*hookCaller) Extenders() []fwk.Extender                               { return nil }
func (*hookCaller) NominatedPodsForNode(string) []fwk.PodInfo               { return nil }
func (s *hookCaller) SnapshotSharedLister() fwk.SharedLister                { return s }
func (s *hookCaller) NodeInfos() fwk.NodeInfoLister                         { return s }
func (s *hookCaller) Get(string) (fwk.NodeInfo, error)                      { return s.nodes[0], nil }
func (*hookCaller) Pressured() bool                                         { return false }
func (*hookCaller) Close(context.Context)                                   {}

func (s *hookCaller) Submit(record schema.Record) {
	s.bytes += record.Size()
	if record.Cycle != nil {
		s.attempts += 1 + record.Cycle.AttemptsSkipped
		s.last = record.Cycle
	}
	record.Recycle()
}

// newHookCaller creates a tracer, unless the level is off.
func newHookCaller(t testing.TB, level schema.Level, nameLength, scored int) *hookCaller {
	t.Helper()
	s := &hookCaller{state: framework.NewCycleState()}
	for i := range 5000 {
		node, name := framework.NewNodeInfo(), fmt.Sprintf("%0*d", nameLength, i)
		node.SetNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		s.nodes, s.names = append(s.nodes, node), append(s.names, name)
	}
	for i, name := range s.names[:scored] {
		node := fwk.NodePluginScores{Name: name}
		for j, p := range plugins {
			score := int64(100 + min(i*j%17, 3) + 200*(i/(scored-1)))
			node.Scores, node.TotalScore = append(node.Scores, fwk.PluginScore{Name: p.Name(), Score: score}), node.TotalScore+score
		}
		s.scores = append(s.scores, node)
	}
	if level != schema.Off {
		s.tracer = New(Config{Sampling: sampling.All(level), TopNodes: 3, TopPlugins: 3}, s)
		s.hooks = hook.New(s.tracer)
		t.Cleanup(func() {
			s.tracer.Exiting() // It stops the timers.
			if s.tracer.Stats().Panics > 0 {
				t.Error("a hook panicked")
			}
		})
	}
	s.ctx = s.hooks.NewContext(t.Context())
	return s
}

func newPod() *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", UID: uuid.NewUUID()}}
}

func runPlugins(ctx context.Context, phase hook.Phase) {
	for _, p := range plugins {
		hook.TimePlugin(ctx, phase, p).Stop(nil)
	}
}

func (s *hookCaller) runOnNodes(ctx context.Context, phase hook.Phase, nodes int) {
	timer := hook.TimePhase(ctx, phase)
	for range nodes {
		sample := s.hooks.SampleNode(ctx)
		for _, p := range plugins {
			sample.Lap(phase, p)
		}
	}
	timer.Stop(nil)
}

func (s *hookCaller) begin(pod *v1.Pod, nodes int) (context.Context, hook.Cycle) {
	s.hooks.Moved(pod, hook.Active, "UnscheduledPodAdd")
	s.hooks.NodeChanged(s.nodes[0])
	ctx, cycle := hook.Begin(s.ctx, hook.Attempt{Pod: pod, Number: 1, Profile: s, State: s.state})
	runPlugins(ctx, hook.PreFilter)
	cycle.PreFiltered(s.nodes, nil)
	cycle.Searching(s.nodes)
	s.runOnNodes(ctx, hook.Filter, nodes)
	return ctx, cycle
}

// reserve leaves the binding to the caller.
func (s *hookCaller) reserve(pod *v1.Pod) hook.Cycle {
	ctx, cycle := s.begin(pod, len(s.scores))
	cycle.Searched(s.nodes[:len(s.scores)])
	runPlugins(ctx, hook.PreScore)
	s.runOnNodes(ctx, hook.Score, len(s.scores))
	cycle.Ranked(s.scores)
	cycle.Decided(s.scores[len(s.scores)-1].Name, true)
	cycle.Reserved()
	return cycle
}

func (s *hookCaller) place(pod *v1.Pod) {
	cycle := s.reserve(pod)
	s.hooks.Left(pod) // The informer can be quicker than the binding's goroutine.
	s.hooks.Event(pod, "Scheduled", "Successfully assigned", nil)
	cycle.Bound()
}

func (s *hookCaller) reject(pod *v1.Pod, status *fwk.Status, nodes int) {
	_, cycle := s.begin(pod, nodes)
	cycle.Searched(nil)
	for i, name := range s.names[:nodes] {
		cycle.Rejected(i, name, status)
	}
	cycle.Decided("", true)
	s.hooks.Moved(pod, hook.Parked, requeued)
	cycle.Failed(status, nil)
}
