package evidence

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type cordonPlugin = *nodeunschedulable.NodeUnschedulable

var nodeUnschedulable = explainer[cordonPlugin]{
	name:     names.NodeUnschedulable,
	pure:     true,
	cost:     func(_ cordonPlugin, v view) int { return len(v.Pod.Spec.Tolerations) / tolerationsPerUnit },
	rejected: cordon,
	obstacle: func(cordonPlugin, view) obstacle { return obstacle{name: "cordoned"} },
}

func cordon(_ cordonPlugin, v view) []schema.Evidence {
	node := v.node.Node()
	fact := &schema.Cordon{Condition: trouble(node)}
	// Only the taint that follows a cordon has a time.
	for _, taint := range node.Spec.Taints {
		if taint.Key == v1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			fact.Since = taint.TimeAdded.UTC()
		}
	}
	return []schema.Evidence{{Cordon: fact}}
}
