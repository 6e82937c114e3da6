package evidence_test

import (
	"fmt"
	"testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

const (
	notReady     = "{key: node.kubernetes.io/not-ready, effect: NoSchedule}"
	noNetwork    = roomy + ", conditions: [{type: Ready, status: 'False', reason: KubeletNotReady, message: no CNI configuration, lastTransitionTime: '2026-05-01T10:00:00Z'}]"
	saysNotReady = "the node is not Ready since 2026-05-01T10:00:00Z (KubeletNotReady: no CNI configuration), and has the taint node.kubernetes.io/not-ready:NoSchedule"
)

func TestTaintToleration(t *testing.T) {
	run(t, "TaintToleration", []example{{
		name: "nodes that are not Ready",
		cluster: []string{
			nodeWith("cp", "", "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}, "+notReady+"]", noNetwork),
			nodeWith("n1", "", "taints: ["+notReady+"]", noNetwork),
		},
		pod:      "tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]",
		rejected: byNode{"cp": {saysNotReady}, "n1": {saysNotReady}},
		summary:  []string{"not Ready", "no CNI configuration"},
	}, {
		name:     "pressure",
		cluster:  []string{nodeWith("a", "", "taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]", roomy+", conditions: [{type: Ready, status: 'True'}, {type: DiskPressure, status: 'True', message: the disk is full.}]")},
		rejected: byNode{"a": {"the node reports DiskPressure=True (the disk is full), and has the taint node.kubernetes.io/disk-pressure:NoSchedule"}},
	}, {
		name:     "a toleration that nearly matches",
		cluster:  []string{nodeWith("a", "", "taints: [{key: team, value: b, effect: NoSchedule}]", roomy)},
		pod:      "tolerations: [{key: team, value: a}]",
		rejected: byNode{"a": {"taint team=b:NoSchedule is not tolerated, only team=a is"}},
	}, {
		name: "the taint of the one node that the pod selects",
		cluster: []string{
			nodeWith("a-gpu", "arch: amd64", "taints: [{key: gpu, value: present, effect: NoSchedule}]", roomy),
			node("b-general", "arch: amd64"),
			nodeWith("c-arm", "arch: arm64", "taints: [{key: arch, value: arm64, effect: NoSchedule}]", roomy),
		},
		pod:      "nodeSelector: {arch: arm64}",
		rejected: byNode{"c-arm": {"taint arch=arm64:NoSchedule is not tolerated"}},
		summary:  []string{"c-arm: taint arch=arm64:NoSchedule"},
	}, {
		name:    "a taint that only discourages",
		cluster: []string{nodeWith("a", "", "taints: [{key: busy, effect: PreferNoSchedule}]", roomy), node("b", "")},
		scored:  byNode{"a": {"taint busy:PreferNoSchedule is not tolerated"}, "b": nil},
	}})
}

func TestNodesThatAreLeavingAreOneCauseAndNearerThanReservedOnes(t *testing.T) {
	c := open(t, schema.Top, "")
	load(c,
		nodeWith("a", "", "taints: [{key: gpu, value: present, effect: NoSchedule}, {key: tolerated, effect: NoSchedule}]", roomy),
		nodeWith("b", "", "taints: [{key: ToBeDeletedByClusterAutoscaler, value: '1700000001', effect: NoSchedule}]", roomy),
		nodeWith("c", "", "taints: [{key: ToBeDeletedByClusterAutoscaler, value: '1700000002', effect: NoSchedule}]", roomy),
		pod("subject", "", "tolerations: [{key: tolerated, operator: Exists}]"))
	var got []string
	for _, cause := range c.Attempt("subject").Cycle.Causes {
		got = append(got, fmt.Sprint(cause.Count, " ", cause.Obstacle))
	}
	sandboxtest.Equal(t, "causes", got, []string{"2 ToBeDeletedByClusterAutoscaler:NoSchedule", "1 gpu=present:NoSchedule"})
}
