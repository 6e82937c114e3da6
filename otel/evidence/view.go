package evidence

import (
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// view is what an explainer is asked about: a node and a state, as the plugin got them.
type view struct {
	*Inspector
	state fwk.CycleState
	node  fwk.NodeInfo
	// nominated are the pods that were added to the node for Filter.
	nominated []fwk.PodInfo

	// status is Filter's, for rejected.
	status *fwk.Status
	// earlier is what other plugins said of the node, for scored.
	earlier []schema.Evidence
	// phase is the one that failed, for blamed.
	phase schema.PhaseName
}

// nominatedFor lists the pods that Filter adds to a node: those nominated for it that the pod must not displace.
func (in *Inspector) nominatedFor(node string) (pods []fwk.PodInfo) {
	for _, other := range in.Profile.NominatedPodsForNode(node) {
		if pod := other.GetPod(); pod.UID != in.Pod.UID && corev1helpers.PodPriority(pod) >= corev1helpers.PodPriority(in.Pod) {
			pods = append(pods, other)
		}
	}
	return pods
}

// WithNominated returns a copy of a node as Filter saw it, or nil if it has no nominated pods.
func (in *Inspector) WithNominated(name string) fwk.NodeInfo {
	nominated := in.nominatedFor(name)
	if len(nominated) == 0 {
		return nil
	}
	return withPods(in.Snapshot(name), nominated)
}

func withPods(node fwk.NodeInfo, pods []fwk.PodInfo) fwk.NodeInfo {
	node = node.Snapshot()
	for _, pod := range pods {
		node.AddPodInfo(pod)
	}
	return node
}

// filterViews returns what Filter tries in turn: the node with its nominated pods, if it has any, and then as it is.
func (in *Inspector) filterViews(plugin *explained, state fwk.CycleState, node fwk.NodeInfo) []view {
	plain := view{Inspector: in, state: state, node: node}
	nominated := in.nominatedFor(node.Node().Name)
	if len(nominated) == 0 {
		return []view{plain}
	}
	withNominated := view{Inspector: in, state: state, node: withPods(node, nominated), nominated: nominated}
	if pre, ok := plugin.Plugin.(fwk.PreFilterPlugin); ok && plugin.pure && pre.PreFilterExtensions() != nil {
		withNominated.state = state.Clone() // The plugins that have these extensions do copy their state.
		for _, pod := range nominated {
			pre.PreFilterExtensions().AddPod(quiet, withNominated.state, in.Pod, pod, withNominated.node)
		}
	}
	return []view{withNominated, plain}
}
