package evidence

import (
	"math"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// filterWork is the least that one Filter call costs.
const filterWork = 2

// Reevaluation is what the filters say of a node that the cycle did not ask them about.
type Reevaluation struct {
	failures []failure
	// unknown are the filters that are not pure, or for which no work was left.
	unknown []string
}

type failure struct {
	plugin *explained
	view   view
}

// Failures counts the filters that reject the node.
func (r Reevaluation) Failures() int { return len(r.failures) }

// filtersAfter is empty for an extender, which sees only nodes that passed every filter.
func (in *Inspector) filtersAfter(plugin string) []*explained {
	if at := slices.Index(in.Profile.filters, in.Profile.plugins[plugin]); at >= 0 {
		return in.Profile.filters[at+1:]
	}
	return nil
}

// RunsLater says whether a filter comes after another.
func (in *Inspector) RunsLater(filter, than string) bool {
	return slices.Contains(in.filtersAfter(than), in.Profile.plugins[filter])
}

// Reevaluate runs the filters that come after the one that rejected a node.
func (in *Inspector) Reevaluate(node fwk.NodeInfo, rejectedBy string) Reevaluation {
	r, _ := in.ReevaluateUpTo(node, rejectedBy, math.MaxInt)
	return r
}

// ReevaluateUpTo is false if more than so many filters fail, or if the work ran out.
func (in *Inspector) ReevaluateUpTo(node fwk.NodeInfo, rejectedBy string, maxFailures int) (Reevaluation, bool) {
	filters := in.filtersAfter(rejectedBy)
	// Like nodes fail alike, so this mostly takes one call.
	if maxFailures == 0 && slices.Contains(filters, in.lastToFail) {
		if v, _ := in.refilter(in.lastToFail, node); v.status.IsRejected() {
			return Reevaluation{}, false
		}
	}
	return in.runFilters(filters, node, maxFailures)
}

func (in *Inspector) runFilters(filters []*explained, node fwk.NodeInfo, maxFailures int) (r Reevaluation, whole bool) {
	whole = true
	for _, plugin := range filters {
		v, known := in.refilter(plugin, node)
		if !known {
			r.unknown = append(r.unknown, plugin.Name())
			whole = whole && !plugin.pure
		} else if v.status.IsRejected() {
			in.lastToFail = plugin
			r.failures = append(r.failures, failure{plugin, v})
		}
		if len(r.failures) > maxFailures {
			return r, false
		}
	}
	return r, whole
}

// Describe adds the verdicts, with their evidence, to the node's record.
func (in *Inspector) Describe(r Reevaluation, record *schema.RejectedNode) {
	record.NotEvaluated = r.unknown
	for _, f := range r.failures {
		for _, reason := range f.view.status.Reasons() {
			record.AlsoFails = append(record.AlsoFails, schema.FilterFailure{Plugin: f.plugin.Name(), Reason: reason})
		}
	}
	record.AlsoEvidence = in.evidenceOf(r)
}

func (in *Inspector) evidenceOf(r Reevaluation) (all []schema.Evidence) {
	for _, f := range r.failures {
		all = append(all, in.bounded(f.plugin, f.plugin.rejected(f.view))...)
	}
	return all
}

// Obstacles gives the evidence of every pure filter that a node fails.
func (in *Inspector) Obstacles(node fwk.NodeInfo) []schema.Evidence {
	r, _ := in.runFilters(in.Profile.filters, node, math.MaxInt)
	return in.evidenceOf(r)
}

// Underlying gives the causes that lie in no one node, of the plugins that reject the nearest.
func (in *Inspector) Underlying(nearest fwk.NodeInfo, status *fwk.Status, others Reevaluation) (all []schema.Evidence) {
	failures := others.failures
	if plugin := in.Profile.plugins[status.Plugin()]; plugin != nil {
		failures = append([]failure{{plugin, view{Inspector: in, state: in.State, node: nearest, status: status}}}, failures...)
	}
	for _, f := range failures {
		f.view.phase = schema.Filter
		all = append(all, in.bounded(f.plugin, f.plugin.blamed(f.view))...)
	}
	return all
}

// refilter returns the view in which the plugin gave its verdict, or false if there is none to be had.
func (in *Inspector) refilter(plugin *explained, node fwk.NodeInfo) (view, bool) {
	if in.State.GetSkipFilterPlugins().Has(plugin.Name()) {
		return view{}, true
	}
	if !plugin.pure {
		return view{}, false
	}
	prepared := in.prepare(plugin, node)
	if !prepared.preFilter.IsSuccess() {
		return view{}, prepared.preFilter.IsSkip()
	}
	if !in.Work.spend(prepared.cost) {
		return view{}, false
	}
	for _, v := range in.filterViews(plugin, prepared.state, node) {
		v.status = plugin.Plugin.(fwk.FilterPlugin).Filter(quiet, v.state, in.Pod, v.node)
		if !v.status.IsSuccess() {
			return v, v.status.IsRejected()
		}
	}
	return view{}, true
}

// preparedFilter is what it takes to call a plugin's Filter again.
type preparedFilter struct {
	state     fwk.CycleState
	preFilter *fwk.Status
	cost      int
}

func (in *Inspector) prepare(plugin *explained, node fwk.NodeInfo) preparedFilter {
	if prepared, ok := in.prepared[plugin]; ok {
		return prepared
	}
	prepared := preparedFilter{state: in.State, cost: filterWork + plugin.cost(view{Inspector: in, state: in.State, node: node})}
	if plugin.writesState {
		// A clone would share the plugin's state with the cycle.
		prepared.state = framework.NewCycleState()
		_, prepared.preFilter = plugin.Plugin.(fwk.PreFilterPlugin).PreFilter(quiet, prepared.state, in.Pod, in.Nodes)
	}
	if in.prepared == nil {
		in.prepared = map[*explained]preparedFilter{}
	}
	in.prepared[plugin] = prepared
	return prepared
}
