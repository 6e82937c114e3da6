package evidence

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// Class tells apart nodes that a plugin rejected for the same reasons.
type Class struct {
	// UnselectedBy is the filter by which the pod itself rules the node out, if there is one.
	UnselectedBy string
	// Obstacle is in a few words, such as a taint. Reserved says that it marks the node as meant for other pods.
	Obstacle string
	Reserved bool
}

// Classifier gives the classes of the nodes that one plugin rejected. Once the work runs out, that is the zero one.
type Classifier struct {
	in     *Inspector
	plugin *explained
	// selectors are the selecting filters that the cycle did not reach.
	selectors []*explained
}

// ClassifierFor takes the name of a plugin or an extender.
func (in *Inspector) ClassifierFor(plugin string) Classifier {
	selectors := slices.DeleteFunc(slices.Clone(in.filtersAfter(plugin)), func(later *explained) bool {
		return !later.selects || in.State.GetSkipFilterPlugins().Has(later.Name())
	})
	return Classifier{in: in, plugin: in.Profile.plugins[plugin], selectors: selectors}
}

// Of takes a node that the plugin rejected.
func (c *Classifier) Of(node fwk.NodeInfo, status *fwk.Status) Class {
	switch {
	case c.plugin == nil:
		return Class{}
	case c.plugin.selects:
		return Class{UnselectedBy: c.plugin.Name()}
	}
	for _, selector := range c.selectors {
		if v, _ := c.in.refilter(selector, node); v.status.IsRejected() {
			return Class{UnselectedBy: selector.Name()}
		}
	}
	if !c.plugin.hasObstacles {
		return Class{}
	}
	found := c.plugin.obstacle(view{Inspector: c.in, state: c.in.State, node: node, status: status})
	return Class{Obstacle: found.name, Reserved: found.reserves}
}

// Unmet counts the pod's own demands that a node misses.
func (in *Inspector) Unmet(node fwk.NodeInfo, class Class) int {
	plugin := in.Profile.plugins[class.UnselectedBy]
	v, _ := in.refilter(plugin, node)
	if !v.status.IsRejected() {
		return 1
	}
	return max(1, len(plugin.rejected(v)))
}

// LimitsReplicas says that more pods like this one may be kept off a node that has the resources for them.
func (in *Inspector) LimitsReplicas() bool {
	return slices.ContainsFunc(in.Profile.filters, func(plugin *explained) bool {
		return plugin.limitsReplicas(view{Inspector: in, state: in.State})
	})
}
