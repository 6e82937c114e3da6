package rootcause

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/internal/report"
)

func TestExplainTermination(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		timeAfterGrace time.Duration
		graceSeconds   int64
		nodeReady      v1.ConditionStatus
		expected       report.RootCauseKind
	}{
		"within the grace period":       {-time.Minute, 300, v1.ConditionTrue, ""},
		"just after the grace period":   {time.Second, 30, v1.ConditionTrue, ""},
		"not stopped by the kubelet":    {time.Hour, 30, v1.ConditionTrue, report.TerminatingOnKubelet},
		"stopped, with a finalizer":     {time.Hour, 0, v1.ConditionTrue, report.TerminatingOnFinalizer},
		"stopped before the node ended": {time.Hour, 0, v1.ConditionUnknown, report.TerminatingOnFinalizer},
		"on an unreachable node":        {-time.Second, 30, v1.ConditionUnknown, report.TerminatingOnNotReadyNode},
	} {
		pod := &v1.Pod{
			DeletionTimestamp: new(metav1.NewTime(now.Add(-test.timeAfterGrace))), DeletionGracePeriodSeconds: &test.graceSeconds,
			Finalizers: []string{"example.com/cleanup"},
		}
		node := &v1.Node{Status: v1.NodeStatus{Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: test.nodeReady}}}}
		var kind report.RootCauseKind
		if root := (Finder{Now: now}).explainTermination(pod, node); root != nil {
			kind = root.Kind
		}
		if kind != test.expected {
			t.Errorf("%s: the root cause is %q, expected %q", name, kind, test.expected)
		}
	}
}

func TestGetVendorName(t *testing.T) {
	for key, expected := range map[string]string{
		"node.cilium.io/agent-not-ready": "cilium", "cni.istio.io/not-ready": "istio", "ebs.csi.aws.com/agent-not-ready": "ebs",
		"csi.vsphere.vmware.com": "vsphere", "nvidia.com/gpu": "nvidia", "csi": "csi",
	} {
		if vendor := getVendorName(key); vendor != expected {
			t.Errorf("getVendorName(%q) is %q, expected %q", key, vendor, expected)
		}
	}
}
