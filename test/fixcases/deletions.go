package fixcases

import (
	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/sandbox"
)

// buildFullNode has the objects of a node n1 that victims fill, an empty node n2, and a subject that selects n1.
func buildFullNode(victims ...any) []sandbox.Object {
	parts := append([]any{node("n1", "cpu=4").Label("pool", "web")}, victims...)
	return objects(append(parts, node("n2", "cpu=64"), subject("cpu=2").NodeSelector(selecting("pool", "web")))...)
}

// deletionCases are about the pods that a fix may delete. Each protected pod differs in one way from the first case's.
func deletionCases() []Case {
	newVictim := func() *st.PodWrapper { return app("victim", "cpu=2") }
	withVolume := func(source v1.VolumeSource) *st.PodWrapper {
		return newVictim().Volumes([]v1.Volume{{Name: "data", VolumeSource: source}})
	}
	otherFixes := []string{"n1-new-1: Add a node like n1", "n2: Drop pool=web"}
	cases := []Case{{
		Name:    "one of two replicas",
		Objects: buildFullNode(deployment(2, newVictim())),
		Fixes:   append([]string{"n1: Delete pod default/victim-"}, otherFixes...),
	}, {
		Name:    "a replica that would come straight back",
		Objects: objects(node("n1", "cpu=4"), deployment(2, newVictim()), subject("cpu=2")),
		Fixes:   []string{"n1-new-1: Add a node like n1."},
	}}
	for _, protected := range []struct {
		name    string
		victims []any
	}{
		{"bare pods", []any{app("a", "cpu=2").Node("n1"), app("b", "cpu=2").Node("n1")}},
		{"an only replica", []any{deployment(1, app("victim", "cpu=4"))}},
		{"both replicas", []any{deployment(2, app("victim", "cpu=1")), app("filler", "cpu=2").Node("n1")}},
		{"a DaemonSet's pod", []any{daemonSet(app("victim", "cpu=4").NodeSelector(selecting("pool", "web")))}},
		{"another namespace", []any{manifest("v1", "Namespace", "payments", "spec: {}"), deployment(2, newVictim().Namespace("payments"))}},
		{"a higher priority", []any{deployment(2, newVictim().Priority(10))}},
		{"a PDB", []any{deployment(2, newVictim()), manifest("policy/v1", "PodDisruptionBudget", "victim", "spec: {minAvailable: 2, selector: {matchLabels: {app: victim}}}")}},
		{"an emptyDir", []any{deployment(2, withVolume(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}))}},
		{"a hostPath", []any{deployment(2, withVolume(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/data"}}))}},
		{"an inline CSI volume", []any{deployment(2, withVolume(v1.VolumeSource{CSI: &v1.CSIVolumeSource{Driver: provisioner}}))}},
		{"do-not-disrupt", []any{deployment(2, newVictim().Annotation("karpenter.sh/do-not-disrupt", "true"))}},
		{"do-not-disrupt for a duration", []any{deployment(2, newVictim().Annotation("karpenter.sh/do-not-disrupt", "4h"))}},
		{"safe-to-evict on completion", []any{deployment(2, newVictim().Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "on-completion"))}},
	} {
		cases = append(cases, Case{Name: "no deletion: " + protected.name, Objects: buildFullNode(protected.victims...), Fixes: otherFixes})
	}
	return cases
}
