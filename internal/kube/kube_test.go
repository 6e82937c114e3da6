package kube_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestParseFitError(t *testing.T) {
	for message, expected := range map[string]kube.FitError{
		"0/3 nodes are available: 1 Too many pods, 2 Insufficient example.com/gpu. preemption: 0/3 nodes are available: 3 No victims.": {
			NodeCount: 3, Reasons: map[string]int{"Too many pods": 1, "Insufficient example.com/gpu": 2},
		},
		"0/2 nodes are unavailable: 2 Insufficient cpu.":   {NodeCount: 2, Reasons: map[string]int{"Insufficient cpu": 2}},
		`0/4 nodes are available: claim "data" not found.`: {NodeCount: 4, Reasons: map[string]int{`claim "data" not found`: 4}},
		"no nodes available to schedule pods":              {},
	} {
		actual, ok := kube.ParseFitError(message)
		sandboxtest.Equal(t, message, actual, expected)
		sandboxtest.Equal(t, "ok", ok, expected.Reasons != nil)
	}
}

func newOwnedPod(name, ownerKind, ownerName string) *v1.Pod {
	pod := &v1.Pod{Namespace: "shop", Name: name, Labels: map[string]string{"pod-template-hash": "abc"}}
	if ownerKind != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: ownerKind, Name: ownerName, Controller: new(true)}}
	}
	return pod
}

func TestGroupByWorkload(t *testing.T) {
	pods := []*v1.Pod{
		newOwnedPod("static", "Node", "n1"), newOwnedPod("web-2", "ReplicaSet", "web-abc"), newOwnedPod("bare", "", ""),
		newOwnedPod("web-1", "ReplicaSet", "web-abc"), newOwnedPod("own-1", "ReplicaSet", "own"),
	}
	sandboxtest.Equal(t, "groups", kube.GroupByWorkload(pods), []kube.WorkloadPods{
		{Kind: "Deployment", Namespace: "shop", Name: "web", Count: 2, Pods: []*v1.Pod{pods[1], pods[3]}},
		{Kind: "Pod", Namespace: "shop", Name: "bare", Count: 1, Pods: pods[2:3]},
		{Kind: "ReplicaSet", Namespace: "shop", Name: "own", Count: 1, Pods: pods[4:]},
		{Kind: "Pod", Namespace: "shop", Name: "static", Count: 1, Pods: pods[:1]},
	})
}

func TestGroupByKeepsTheOrder(t *testing.T) {
	sandboxtest.Equal(t, "groups", kube.GroupBy([]int{5, 2, 3, 4}, func(n int) int { return n % 2 }), [][]int{{5, 3}, {2, 4}})
}

func TestIsPerNodePod(t *testing.T) {
	for ownerKind, expected := range map[string]bool{"DaemonSet": true, "Node": true, "ReplicaSet": false, "": false} {
		sandboxtest.Equal(t, ownerKind, kube.IsPerNodePod(newOwnedPod("p", ownerKind, "owner")), expected)
	}
}

func TestGetPVCNames(t *testing.T) {
	data := v1.Volume{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	pod := &v1.Pod{Name: "db", Spec: v1.PodSpec{Volumes: []v1.Volume{data, {Name: "tmp", Ephemeral: &v1.EphemeralVolumeSource{}}, data, {Name: "other"}}}}
	sandboxtest.Equal(t, "names", kube.GetPVCNames(pod), []string{"data", "db-tmp"})
}

func TestIsNodeStateTaint(t *testing.T) {
	for key, expected := range map[string]bool{v1.TaintNodeUnschedulable: true, "node.cilium.io/agent-not-ready": true, "nvidia.com/gpu": false} {
		sandboxtest.Equal(t, key, kube.IsNodeStateTaint(key), expected)
	}
}

func TestGetTopologyPrefersTheProviderLabel(t *testing.T) {
	node := &v1.Node{Labels: map[string]string{"pool": "own", "karpenter.sh/nodepool": "spot", v1.LabelFailureDomainBetaZone: "a"}}
	sandboxtest.Equal(t, "topology", kube.GetTopology(node), kube.Topology{Zone: "a", Pool: "spot"})
}
