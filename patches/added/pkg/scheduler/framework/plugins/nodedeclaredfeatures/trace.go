package nodedeclaredfeatures

import fwk "k8s.io/kube-scheduler/framework"

func (pl *NodeDeclaredFeatures) TraceMissingFeatures(state fwk.CycleState, node fwk.NodeInfo) []string {
	s, err := getPreFilterState(state)
	if err != nil {
		return nil
	}
	result, err := pl.traceMatch(s.reqs, node)
	if err != nil {
		return nil
	}
	return result.UnsatisfiedRequirements
}
