// Package evidence reads the values that plugins compared, from their own state. It runs on the scheduling
// goroutine, after the decision and before anything is assumed, and only for the few nodes that are listed.
//
// Each plugin has a file of its name, with its explainer. The other files know no plugin.
package evidence

import (
	"context"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// maxFacts bounds what one plugin says about one node, or about the pod.
	maxFacts = 12
	// maxCycleFacts bounds the cycle's span at about 400 KB, with the longest names.
	maxCycleFacts = 400
	// factWork is about what a fact costs until it is exported. A cycle gets as many as its Work would pay for.
	factWork = 20
)

// quiet keeps the plugins that tracing calls out of the scheduler's log.
var quiet = klog.NewContext(context.Background(), logr.Discard())

// Inspector gathers the evidence of one cycle.
type Inspector struct {
	Profile   *Profile
	Pod       *v1.Pod
	State     fwk.CycleState
	Nodes     []fwk.NodeInfo
	IsAssumed func(*v1.Pod) (bool, error)
	Surveys   *Surveys
	Work      Work
	// Repeatable says that the same cluster must give the same facts, even where that takes longer.
	Repeatable bool

	factsLeft int
	request   []hook.Shortfall
	prepared  map[*explained]preparedFilter
	// lastToFail is the filter that last rejected a node when it was run again.
	lastToFail *explained
	memo       memo
}

// Allow starts the evidence of a span, with so many units of Work.
func (in *Inspector) Allow(units int) {
	in.Work.Left = units
	in.factsLeft = min(maxCycleFacts, units/factWork)
}

// Snapshot returns a node of the cycle's snapshot, or nil.
func (in *Inspector) Snapshot(name string) fwk.NodeInfo {
	node, _ := in.Profile.SnapshotSharedLister().NodeInfos().Get(name)
	return node
}

// Rejected explains the status with which a plugin rejected a node.
func (in *Inspector) Rejected(node fwk.NodeInfo, status *fwk.Status) []schema.Evidence {
	plugin := in.Profile.plugins[status.Plugin()]
	if plugin == nil {
		return nil // It is an extender.
	}
	for _, v := range in.filterViews(plugin, in.State, node) {
		v.status = status
		if facts := plugin.rejected(v); len(facts) > 0 {
			return in.bounded(plugin, facts)
		}
	}
	return nil
}

// Blamed explains a plugin's failure at PreFilter or PreBind, where no node is at fault.
func (in *Inspector) Blamed(phase schema.PhaseName, name string) []schema.Evidence {
	plugin := in.Profile.plugins[name]
	if plugin == nil {
		return nil
	}
	return in.bounded(plugin, plugin.blamed(view{Inspector: in, state: in.State, phase: phase}))
}

// Scored gives what the named plugins read when they scored a node.
func (in *Inspector) Scored(node fwk.NodeInfo, plugins []string) (all []schema.Evidence) {
	for _, name := range plugins {
		plugin := in.Profile.scorers[name]
		facts := in.bounded(plugin, plugin.scored(view{Inspector: in, state: in.State, node: node, earlier: all}))
		if all == nil {
			all = facts // Mostly one plugin has any, which spares a copy.
		} else {
			all = append(all, facts...)
		}
	}
	return all
}

// Overall gives the facts about the pod or the whole cluster. The winner is nil unless its scores are explained.
func (in *Inspector) Overall(winner fwk.NodeInfo) (all []schema.Evidence) {
	for _, plugin := range in.Profile.all {
		for _, facts := range plugin.overall(view{Inspector: in, state: in.State, node: winner}) {
			all = append(all, in.bounded(plugin, facts)...)
		}
	}
	return all
}

// bounded names the plugin in its facts, and replaces those over the limits with their count.
func (in *Inspector) bounded(plugin fwk.Plugin, facts []schema.Evidence) []schema.Evidence {
	if keep := min(maxFacts, max(0, in.factsLeft)); len(facts) > keep {
		dropped := 0
		for i := keep; i < len(facts); i++ {
			if earlier := facts[i].Cut; earlier != nil {
				dropped += earlier.Facts
			} else {
				dropped++
			}
		}
		facts = append(facts[:keep:keep], cut(dropped))
	}
	in.factsLeft -= len(facts)
	for i := range facts {
		facts[i].Plugin = plugin.Name()
	}
	return facts
}

// Name is namespace/name.
func Name(object klog.KMetadata) string { return object.GetNamespace() + "/" + object.GetName() }
