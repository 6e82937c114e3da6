package rootcause

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

// minPodsWithoutRequests is the number from which pods without requests explain the load of a node.
const minPodsWithoutRequests = 5

// ForMissingRequests reports that most of pods, which are on one node, request neither cpu nor memory.
func ForMissingRequests(pods []*v1.Pod) *report.RootCause {
	pods = slices.DeleteFunc(slices.Clone(pods), kube.IsPerNodePod)
	withoutRequests := slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool {
		requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		return !requests.Cpu().IsZero() || !requests.Memory().IsZero()
	})
	if len(withoutRequests) < minPodsWithoutRequests || 2*len(withoutRequests) < len(pods) {
		return nil
	}
	largest := kube.GroupByWorkload(withoutRequests)[0]
	return newRootCause(report.NoRequests, fmt.Sprintf("Set cpu and memory requests in %s -n %s, or defaults in a LimitRange.", largest.Workload, largest.Namespace),
		"%d of its pods have no cpu or memory requests. The scheduler scores each container as 100m and 200Mi, whatever it uses, so the node keeps attracting pods", len(withoutRequests))
}

// ForTolerationWithoutSelector reports that pod tolerates a taint of the feasible node called name, while nothing
// prefers that node to the one called selectedName.
func (f Finder) ForTolerationWithoutSelector(ctx context.Context, pod *v1.Pod, name, selectedName string) *report.RootCause {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil && len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
		return nil
	}
	node, selected := f.findNode(ctx, name), f.findNode(ctx, selectedName)
	if node == nil || selected == nil {
		return nil
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect == v1.TaintEffectPreferNoSchedule || kube.IsNodeStateTaint(taint.Key) || slices.ContainsFunc(selected.Spec.Taints, func(other v1.Taint) bool { return other.MatchTaint(&taint) }) {
			continue
		}
		nextStep := "Label the nodes that have this taint, and add a nodeSelector for that label."
		for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
			value := node.Labels[key]
			if selected.Labels[key] != value && key != v1.LabelHostname && (key == taint.Key || value != "" && (value == taint.Value || value == kube.GetTopology(node).Pool)) {
				nextStep = fmt.Sprintf("Add the nodeSelector %s=%s, or a preferred node affinity for it.", key, value)
				break
			}
		}
		return newRootCause(report.TolerationWithoutSelector, nextStep,
			"Pod %s tolerates %s, which only permits %s: no nodeSelector or node affinity prefers that node", pod.Name, taint.ToString(), name)
	}
	return nil
}
