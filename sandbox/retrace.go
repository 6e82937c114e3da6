package sandbox

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// unscored is a profile for the search alone. Scores are relative, so they must wait for the selected node.
type unscored struct{ framework.Framework }

// RunPreScorePlugins implements framework.Framework.
func (unscored) RunPreScorePlugins(context.Context, fwk.CycleState, *v1.Pod, []fwk.NodeInfo) *fwk.Status {
	return nil
}

// RunScorePlugins implements framework.Framework. Upstream needs a node to pick.
func (unscored) RunScorePlugins(context.Context, fwk.CycleState, *v1.Pod, []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	return make([]fwk.NodePluginScores, 1), nil
}

// retracedSearch passes on the hooks of upstream's search, but not its decision, and notes what became of the node
// that the real scheduler selected.
type retracedSearch struct {
	hook.Observer
	selected string

	feasible []fwk.NodeInfo
	// started is false if PreFilter rejected the pod.
	started bool
	// rejected says that the search reached the selected node, and leftOutBy names a plugin that kept it away.
	rejected  bool
	leftOutBy string
}

// Narrowed implements hook.Observer.
func (s *retracedSearch) Narrowed(plugin string, nodes sets.Set[string]) {
	if !nodes.Has(s.selected) {
		s.leftOutBy = plugin
	}
	s.Observer.Narrowed(plugin, nodes)
}

// Rejected implements hook.Observer.
func (s *retracedSearch) Rejected(candidate int, name string, status *fwk.Status) {
	s.rejected = s.rejected || name == s.selected
	s.Observer.Rejected(candidate, name, status)
}

// Searched implements hook.Observer.
func (s *retracedSearch) Searched(feasible []fwk.NodeInfo) {
	s.started = true
	s.feasible = feasible
	s.Observer.Searched(feasible)
}

// Ranked implements hook.Observer.
func (*retracedSearch) Ranked([]fwk.NodePluginScores) {}

// Decided implements hook.Observer.
func (*retracedSearch) Decided(string, bool) {}

// visit adds the selected node to a search that did not reach it.
func (s *retracedSearch) visit(selected fwk.NodeInfo, filter func() *fwk.Status) {
	switch {
	case s.rejected || slices.Contains(s.feasible, selected):
	case s.leftOutBy != "":
		s.Rejected(-1, s.selected, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "left out by PreFilter").WithPlugin(s.leftOutBy))
	default:
		if status := filter(); status.IsSuccess() {
			s.Searched(append(s.feasible, selected))
		} else {
			s.Rejected(-1, s.selected, status)
		}
	}
}
