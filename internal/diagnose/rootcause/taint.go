package rootcause

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

// taintController removes the taints with keyPrefix from a new node. Its pods are named like podPattern.
type taintController struct{ keyPrefix, name, podPattern string }

var taintControllers = []taintController{
	{"node.cloudprovider.kubernetes.io/uninitialized", "cloud-controller-manager", "cloud-controller-manager"},
	{"node.cluster.x-k8s.io/uninitialized", "Cluster API's Machine controller", "capi-controller-manager"},
	{"karpenter.sh/unregistered", "Karpenter", "karpenter"},
	{"readiness.k8s.io/", "the node readiness controller", "nrr-controller-manager"},
}

// removalTaints maps the key of a taint to the component that sets it before it removes a node.
var removalTaints = map[string]string{
	"ToBeDeletedByClusterAutoscaler": "cluster-autoscaler",
	"karpenter.sh/disrupted":         "Karpenter",
	"karpenter.sh/disruption":        "Karpenter",
}

// networkAgentPatterns are in the pod names of the common CNI plugins.
var networkAgentPatterns = []string{"aws-node", "calico-node", "cilium", "flannel", "canal", "weave-net", "antrea-agent", "kube-router", "ovnkube-node", "azure-cns", "kindnet", "cni"}

// findSelectedNode returns the first node that satisfies condition and that pod's node affinity selects, or nil.
func (f Finder) findSelectedNode(pod *v1.Pod, condition func(*v1.Node) bool) *v1.Node {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, info := range f.Sandbox.Nodes() {
		if matches, _ := affinity.Match(info.Node()); matches && condition(info.Node()) {
			return info.Node()
		}
	}
	return nil
}

// explainTaint names the component that has to remove the taint in reason, and gives its state.
func (f Finder) explainTaint(ctx context.Context, pod *v1.Pod, reason cause.Reason) *report.RootCause {
	key := reason.Name[:strings.IndexAny(reason.Name+":", "=:")]
	node := f.findSelectedNode(pod, func(node *v1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == key })
	})
	if node == nil || !kube.IsNodeStateTaint(key) {
		return nil
	}
	const nextStep = "Repair that component. Tolerating or removing the taint starts pods on a node that is not set up."
	if component, found := removalTaints[key]; found {
		return newRootCause(report.NodeBeingRemoved, "", "%s is removing %s, and has tainted it", component, node.Name)
	}
	if index := slices.IndexFunc(taintControllers, func(c taintController) bool { return strings.HasPrefix(key, c.keyPrefix) }); index >= 0 {
		controller := taintControllers[index]
		state := fmt.Sprintf("No pod is named like %q, so it is not installed or runs outside the cluster.", controller.podPattern)
		if pods := f.listPodsNamedLike(controller.podPattern); len(pods) > 0 {
			state = f.describePods(ctx, pods)
		}
		return newRootCause(report.StartupTaint, nextStep, "The taint stays on %s until %s removes it. %s", node.Name, controller.name, state)
	}
	if !strings.Contains(key, "not-ready") || strings.HasPrefix(key, "node.kubernetes.io/") {
		return nil
	}
	vendor := getVendorName(key)
	return newRootCause(report.StartupTaint, nextStep, "The taint stays on %s until the %s agent runs there. %s", node.Name, vendor, f.describeAgent(ctx, vendor, node.Name))
}

// explainNodeCondition reports a node that is NotReady for lack of a CNI plugin. For another condition, the evidence
// already has the kubelet's message.
func (f Finder) explainNodeCondition(ctx context.Context, pod *v1.Pod, _ cause.Reason) *report.RootCause {
	node := f.findSelectedNode(pod, func(node *v1.Node) bool {
		return strings.Contains(kube.GetNodeCondition(node, v1.NodeReady).Message, "NetworkPluginNotReady")
	})
	if node == nil {
		return nil
	}
	state := "No DaemonSet pod of a known CNI plugin is there."
	if pods := filterDaemonSetPods(f.listPodsNamedLike(networkAgentPatterns...), node.Name); len(pods) > 0 {
		state = f.describePods(ctx, pods)
	}
	return newRootCause(report.NetworkPluginNotReady, "Install or repair the CNI plugin.", "%s is NotReady because its network plugin is not ready. %s", node.Name, state)
}
