package evidence_test

import (
	"testing"

	"k8s.io/component-base/featuregate"
)

func TestNodeDeclaredFeatures(t *testing.T) {
	run(t, "NodeDeclaredFeatures", []example{{
		name:     "a feature that the kubelet does not declare",
		gates:    []featuregate.Feature{"NodeDeclaredFeatures"},
		cluster:  []string{node("a", "")},
		pod:      "containers: [{name: app, restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers}]}]",
		rejected: byNode{"a": {"the pod needs the feature RestartAllContainersOnContainerExits, which the node's kubelet does not declare"}},
	}})
}
