package scheduler

import (
	fwk "k8s.io/kube-scheduler/framework"
)

// TraceScores returns the heap's own array, which a Pop only reorders.
func (s *sortedNodeScores) TraceScores() []fwk.NodePluginScores { return s.nodes }
