package evidence

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type featurePlugin interface {
	fwk.Plugin
	TraceMissingFeatures(state fwk.CycleState, node fwk.NodeInfo) []string
}

var nodeDeclaredFeatures = explainer[featurePlugin]{
	name:     names.NodeDeclaredFeatures,
	pure:     true,
	rejected: missingFeatures,
}

func missingFeatures(plugin featurePlugin, v view) (facts []schema.Evidence) {
	for _, name := range slices.Sorted(slices.Values(plugin.TraceMissingFeatures(v.state, v.node))) {
		facts = append(facts, schema.Evidence{Feature: &schema.Feature{Name: name}})
	}
	return facts
}
