package nodedeclaredfeatures

import (
	ndf "k8s.io/component-helpers/nodedeclaredfeatures"
	fwk "k8s.io/kube-scheduler/framework"
)

func (pl *NodeDeclaredFeatures) traceMatch(required ndf.FeatureSet, node fwk.NodeInfo) (*ndf.MatchResult, error) {
	return pl.ndfFramework.MatchNodeFeatureSet(required, node.GetNodeDeclaredFeatures())
}
