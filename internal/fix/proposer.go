package fix

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// proposer suggests plans for the rejections of one plugin. A dry run verifies them. Any function may be nil.
type proposer struct {
	plugin string
	// forNode returns alternatives for a node that the plugin rejects.
	forNode func(proposalContext) []plan
	// forPod returns alternatives if the plugin rejected the pod before any node was filtered.
	forPod func(proposalContext) []plan
	// forUnselected returns alternatives if the plugin finds that the pod selects no node.
	forUnselected func(proposalContext) []plan
	// nextStep returns advice that cannot be simulated, or "". The context may have no node.
	nextStep func(proposalContext) string
	// lastResort is nextStep for when there is none, and no fix that keeps the workload's spec as its author meant it.
	lastResort func(proposalContext) string
	// newNodeHelps reports whether an empty copy of the rejected node would pass the plugin.
	newNodeHelps func(proposalContext) bool
}

var proposers = []proposer{
	dynamicResources, interPodAffinity, nodeAffinity, nodePorts, nodeResourcesFit, nodeUnschedulable, nodeVolumeLimits,
	podTopologySpread, schedulingGates, taintToleration, volumeBinding, volumeRestrictions, volumeZone,
}

func getProposer(plugin string) proposer {
	if index := slices.IndexFunc(proposers, func(p proposer) bool { return p.plugin == plugin }); index >= 0 {
		return proposers[index]
	}
	return proposer{plugin: plugin, nextStep: func(proposalContext) string {
		return "Look into plugin " + plugin + ", for which no fix is known."
	}}
}

func alwaysTrue(proposalContext) bool { return true }

// proposalContext is the input of a proposer. The sandbox is in the state of the attempt.
type proposalContext struct {
	*clusterState
	// pod has the changes of the steps so far. pods are those of the group, unchanged, and start with that one.
	pod        *v1.Pod
	pods       []*v1.Pod
	nodePolicy nodePolicy
	// cycle is nil for a gated pod.
	cycle *schema.Cycle
	node  *v1.Node
	// evidence is the plugin's for node.
	evidence []schema.Evidence
}

// rejection is a plugin that rejects the pod, with its context.
type rejection struct {
	proposer
	proposalContext proposalContext
}

// getRejections returns one for each plugin that is known to reject the node.
func (s proposalContext) getRejections(rejected schema.RejectedNode) (rejections []rejection) {
	plugins := []string{rejected.Plugin}
	for _, failure := range rejected.AlsoFails {
		plugins = append(plugins, failure.Plugin)
	}
	s.node = s.getNode(rejected.Node)
	for _, plugin := range slices.Compact(plugins) {
		s.evidence = slices.DeleteFunc(slices.Concat(rejected.Evidence, rejected.AlsoEvidence), func(item schema.Evidence) bool {
			return item.Plugin != plugin
		})
		rejections = append(rejections, rejection{getProposer(plugin), s})
	}
	return rejections
}

// listNearestRejections returns those of the nodes that are nearest to fitting, and of the nearest of each cause.
func (s proposalContext) listNearestRejections() (nodes [][]rejection) {
	for i, rejected := range getRejectedNodes(s.cycle) {
		if i < maxNodes || slices.ContainsFunc(s.cycle.Causes, func(cause schema.Cause) bool { return cause.Nearest == rejected.Node }) {
			nodes = append(nodes, s.getRejections(rejected))
		}
	}
	return nodes
}

// filterEvidence returns the results of getField that are not nil.
func filterEvidence[T any](evidence []schema.Evidence, getField func(schema.Evidence) *T) (matches []*T) {
	for _, item := range evidence {
		if entry := getField(item); entry != nil {
			matches = append(matches, entry)
		}
	}
	return matches
}
