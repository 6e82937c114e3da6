package rootcause

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

const (
	// terminationTimeout is the time after its grace period at which a pod counts as stuck.
	terminationTimeout = 30 * time.Second
	// maxNodeRequests bounds the nodes that ForTerminating reads.
	maxNodeRequests = 10
)

// ForTerminating explains the first of pods that is stuck Terminating.
func (f Finder) ForTerminating(ctx context.Context, pods ...*v1.Pod) *report.RootCause {
	nodes := map[string]*v1.Node{}
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			continue
		}
		if _, found := nodes[pod.Spec.NodeName]; !found && len(nodes) < maxNodeRequests {
			nodes[pod.Spec.NodeName] = f.findNode(ctx, pod.Spec.NodeName)
		}
		if root := f.explainTermination(pod, nodes[pod.Spec.NodeName]); root != nil {
			return root
		}
	}
	return nil
}

// explainTermination takes a pod that is being deleted, and its node, which may be nil.
func (f Finder) explainTermination(pod *v1.Pod, node *v1.Node) *report.RootCause {
	// The API server sets the grace period to 0 once the kubelet has stopped the pod, or if the pod has no node.
	needsKubelet := pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds > 0
	switch {
	case needsKubelet && node != nil && !kube.IsNodeReady(node):
		nextStep := fmt.Sprintf("Restore %s. Or, only once its machine is known to be off, give it the taint %s=nodeshutdown:NoExecute or delete the Node: "+
			"if the pod still runs, it and its replacement may write to the same data.", node.Name, v1.TaintNodeOutOfService)
		return newRootCause(report.TerminatingOnNotReadyNode, nextStep, "Pod %s is stuck Terminating, because its node %s is %s", pod.Name, node.Name, f.formatNotReady(node))
	case f.Now.Sub(pod.DeletionTimestamp.Time) < terminationTimeout:
		return nil
	case !needsKubelet && len(pod.Finalizers) > 0:
		return newRootCause(report.TerminatingOnFinalizer, "Check the controller that owns each finalizer. Removing one by hand skips its clean-up.",
			"Pod %s is stuck Terminating for %s, on the finalizers %s", pod.Name, f.formatAge(pod.DeletionTimestamp.Time), strings.Join(pod.Finalizers, ", "))
	}
	return newRootCause(report.TerminatingOnKubelet, "Check the pod's Events, and the kubelet's log.",
		"Pod %s is stuck Terminating: its grace period ended %s ago, and the kubelet of %s has not stopped it", pod.Name, f.formatAge(pod.DeletionTimestamp.Time), pod.Spec.NodeName)
}

// formatNotReady completes "The node is ...".
func (f Finder) formatNotReady(node *v1.Node) string {
	ready := kube.GetNodeCondition(node, v1.NodeReady)
	if ready.Status == v1.ConditionUnknown {
		return "unreachable" + kube.FormatNodeCondition(ready, f.Now)
	}
	return "NotReady" + kube.FormatNodeCondition(ready, f.Now)
}

// explainVictims finds a victim of preemptor that is stuck Terminating.
func (f Finder) explainVictims(ctx context.Context, preemptor *v1.Pod) *report.RootCause {
	if f.Sandbox == nil {
		return nil
	}
	var pods []*v1.Pod
	if node, found := f.Sandbox.Node(preemptor.Status.NominatedNodeName); found {
		for _, pod := range node.GetPods() {
			pods = append(pods, pod.GetPod())
		}
	}
	return f.ForTerminating(ctx, pods...)
}
