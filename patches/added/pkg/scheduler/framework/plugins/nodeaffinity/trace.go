package nodeaffinity

import (
	v1 "k8s.io/api/core/v1"
)

func (pl *NodeAffinity) TraceAddedAffinity() *v1.NodeAffinity { return pl.addedAffinity }
