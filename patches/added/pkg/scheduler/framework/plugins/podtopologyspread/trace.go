package podtopologyspread

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

func (pl *PodTopologySpread) TraceRequired(state fwk.CycleState) (constraints []hook.SpreadConstraint) {
	if s, err := getPreFilterState(state); err == nil {
		for i, c := range s.Constraints {
			minimum, _ := s.minMatchNum(i, c.MinDomains)
			constraints = append(constraints, hook.SpreadConstraint{Key: c.TopologyKey, Selector: c.Selector, MaxSkew: c.MaxSkew,
				MinDomains: c.MinDomains, Domains: s.TpValueToMatchNum[i], Minimum: minimum})
		}
	}
	return constraints
}

func (pl *PodTopologySpread) TracePreferred(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) (constraints []hook.SpreadConstraint) {
	if s, err := getPreScoreState(state); err == nil {
		for i, c := range s.Constraints {
			constraint := hook.SpreadConstraint{Key: c.TopologyKey, Selector: c.Selector, MaxSkew: c.MaxSkew}
			if c.TopologyKey == v1.LabelHostname {
				constraint.Pods = countPodsMatchSelector(node.GetPods(), c.Selector, pod.Namespace)
			} else if pods := s.TopologyValueToPodCounts[i][node.Node().Labels[c.TopologyKey]]; pods != nil {
				constraint.Pods = int(*pods)
			}
			constraints = append(constraints, constraint)
		}
	}
	return constraints
}

func (pl *PodTopologySpread) TraceWritten(pod *v1.Pod, action v1.UnsatisfiableConstraintAction) (constraints []hook.SpreadConstraint) {
	written, _ := pl.filterTopologySpreadConstraints(pod.Spec.TopologySpreadConstraints, pod.Labels, action)
	for _, c := range written {
		constraints = append(constraints, hook.SpreadConstraint{Key: c.TopologyKey, Selector: c.Selector, MaxSkew: c.MaxSkew, MinDomains: c.MinDomains})
	}
	return constraints
}

func (pl *PodTopologySpread) TraceInclusion(pod *v1.Pod, action v1.UnsatisfiableConstraintAction) func(constraint int, node *v1.Node) (keys, affinity, taints bool) {
	written, _ := pl.filterTopologySpreadConstraints(pod.Spec.TopologySpreadConstraints, pod.Labels, action)
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	passes := func(c topologySpreadConstraint, node *v1.Node) bool {
		return c.matchNodeInclusionPolicies(klog.Logger{}, pod, node, required, pl.enableTaintTolerationComparisonOperators)
	}
	return func(constraint int, node *v1.Node) (keys, affinity, taints bool) {
		keys = nodeLabelsMatchSpreadConstraints(node.Labels, written)
		affinity = passes(topologySpreadConstraint{NodeAffinityPolicy: written[constraint].NodeAffinityPolicy}, node)
		taints = passes(topologySpreadConstraint{NodeTaintsPolicy: written[constraint].NodeTaintsPolicy}, node)
		return keys, affinity, taints
	}
}
