package evidence

import (
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodename"

	"github.com/schedtrace/schedtrace/otel/schema"
)

var nodeName = explainer[*nodename.NodeName]{
	name:     names.NodeName,
	pure:     true,
	selects:  true,
	rejected: func(_ *nodename.NodeName, v view) []schema.Evidence { return v.otherNode() },
}

// otherNode is for a pod that has its node, and waits for a resize.
func (v view) otherNode() []schema.Evidence {
	term := onlyNode(v.Pod.Spec.NodeName)
	return []schema.Evidence{{NodeTerm: &schema.NodeTerm{Source: "nodeName", Requires: describeTerm(term), NodeHas: labelsFor(v.node.Node(), term)}}}
}
