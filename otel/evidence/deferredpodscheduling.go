package evidence

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type resizePlugin interface {
	fwk.Plugin
	TraceResizePreemptionDisabledBy(node *v1.Node) []string
}

var deferredPodScheduling = explainer[resizePlugin]{
	name:     "DeferredPodScheduling", // Package names has it only since 1.37.
	pure:     true,
	rejected: forbiddenResize,
}

func forbiddenResize(plugin resizePlugin, v view) []schema.Evidence {
	node := v.node.Node()
	if v.Pod.Spec.NodeName != "" && v.Pod.Spec.NodeName != node.Name {
		return v.otherNode()
	}
	return []schema.Evidence{{Resize: &schema.Resize{DisabledBy: list(plugin.TraceResizePreemptionDisabledBy(node))}}}
}
