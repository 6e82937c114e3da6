package runtime

import fwk "k8s.io/kube-scheduler/framework"

func (f *frameworkImpl) TraceRawScores(node fwk.NodePluginScores) []fwk.PluginScore {
	return node.RawScores
}
