package runtime

import fwk "k8s.io/kube-scheduler/framework"

func (f *frameworkImpl) TraceRawScores(fwk.NodePluginScores) []fwk.PluginScore { return nil }
