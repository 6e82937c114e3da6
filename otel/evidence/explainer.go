package evidence

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// explainers has one entry for each in-tree plugin that filters or scores.
var explainers = []anyExplainer{
	balancedAllocation,
	deferredPodScheduling,
	dynamicResources,
	imageLocality,
	interPodAffinity,
	nodeAffinity,
	nodeDeclaredFeatures,
	nodeName,
	nodePorts,
	nodeResourcesFit,
	nodeUnschedulable,
	nodeVolumeLimits,
	podTopologySpread,
	taintToleration,
	volumeBinding,
	volumeRestrictions,
	volumeZone,
}

// explainer is all that tracing knows of one plugin. P is the interface of the plugin's accessors, so a plugin
// that embeds upstream's is explained too. Each function may be nil.
type explainer[P fwk.Plugin] struct {
	name string
	// pure says that PreFilter and Filter change nothing but the CycleState, so that they may run again.
	pure bool
	// writesState says that Filter changes the CycleState, so that it needs a fresh one to run again.
	writesState bool
	// selects says that the pod itself chooses the nodes that pass, so the others are no surprise.
	selects bool
	// cost is the Work of one Filter call beyond the first unit, which grows with what the pod has written.
	cost func(P, view) int

	// rejected gives what Filter compared on a node that it rejected, the most telling fact first.
	rejected func(P, view) []schema.Evidence
	// obstacle tells apart the nodes that Filter rejects with one reason, in a few words that like nodes share.
	// It is asked about every node.
	obstacle func(P, view) obstacle
	// scored gives what Score read on a node.
	scored func(P, view) []schema.Evidence
	// blamed gives the causes that lie in no one node: of a failure at PreFilter or PreBind, or, at Filter, of the
	// plugin's rejecting the node that is nearest to fitting. Only then does the view have a node.
	blamed func(P, view) []schema.Evidence
	// overall gives groups of facts about the pod or the cluster, for every pod, so it must cost next to nothing
	// for a plain one. The view has the winner, if its scores are explained.
	overall func(P, view) [][]schema.Evidence
	// limitsReplicas says that more pods like this one may be kept off a node that has the resources for them.
	limitsReplicas func(P, view) bool
}

// obstacle is what keeps a pod off some nodes.
type obstacle struct {
	name string
	// reserves says that the nodes are meant for other pods, and not merely unwell.
	reserves bool
}

// anyExplainer is an explainer without its type parameter.
type anyExplainer interface {
	pluginName() string
	// of is false for another plugin.
	of(fwk.Plugin) (explained, bool)
}

// explained is a plugin with its explainer. No function is nil.
type explained struct {
	fwk.Plugin
	pure, writesState, selects bool
	hasObstacles               bool
	cost                       func(view) int
	obstacle                   func(view) obstacle
	limitsReplicas             func(view) bool
	rejected, scored, blamed   func(view) []schema.Evidence
	overall                    func(view) [][]schema.Evidence
}

func (e explainer[P]) pluginName() string { return e.name }

func (e explainer[P]) of(plugin fwk.Plugin) (explained, bool) {
	typed, ok := plugin.(P)
	return explained{
		Plugin:         plugin,
		pure:           e.pure && plugin.Name() == e.name, // One that embeds upstream's may do more.
		writesState:    e.writesState,
		hasObstacles:   e.obstacle != nil,
		selects:        e.selects,
		cost:           bind(e.cost, typed),
		obstacle:       bind(e.obstacle, typed),
		limitsReplicas: bind(e.limitsReplicas, typed),
		rejected:       bind(e.rejected, typed),
		scored:         bind(e.scored, typed),
		blamed:         bind(e.blamed, typed),
		overall:        bind(e.overall, typed),
	}, ok
}

func bind[P fwk.Plugin, R any](read func(P, view) R, plugin P) func(view) R {
	return func(v view) (facts R) {
		if read != nil {
			facts = read(plugin, v)
		}
		return facts
	}
}

// explainerOf prefers the explainer of the plugin's name, since NodeResourcesFit has the accessors of two.
func explainerOf(plugin fwk.Plugin) *explained {
	found, _ := explainer[fwk.Plugin]{}.of(plugin)
	for _, e := range explainers {
		if candidate, ok := e.of(plugin); ok {
			found = candidate
			if e.pluginName() == plugin.Name() {
				break
			}
		}
	}
	return withOwnEvidence(found)
}

// unlessSkipped is limitsReplicas for a plugin that skips every pod that takes nothing of what it guards.
func unlessSkipped[P fwk.Plugin](plugin P, v view) bool {
	return !v.state.GetSkipFilterPlugins().Has(plugin.Name())
}
