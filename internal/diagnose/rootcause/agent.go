package rootcause

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// No API object links a taint, a driver or a resource to the pods that are responsible for it. These pods are found by
// their names, and the texts say so.

// getVendorName returns the first specific label of the domain in key: "cilium" for node.cilium.io/agent-not-ready.
func getVendorName(key string) string {
	domain, _, _ := strings.Cut(key, "/")
	for label := range strings.SplitSeq(domain, ".") {
		if !slices.Contains([]string{"node", "cni", "csi"}, label) {
			return label
		}
	}
	return domain
}

// isNamedLike reports whether the name of pod has pattern between hyphens, or at its start or end.
func isNamedLike(pod *v1.Pod, pattern string) bool {
	return strings.Contains(pod.Name, pattern) && strings.Contains("-"+pod.Name+"-", "-"+pattern+"-")
}

// listPodsNamedLike returns the pods that are named like one of patterns, sorted by name.
func (f Finder) listPodsNamedLike(patterns ...string) []*v1.Pod {
	pods := slices.DeleteFunc(sandbox.List[*v1.Pod](f.Sandbox), func(pod *v1.Pod) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return isNamedLike(pod, pattern) })
	})
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// filterDaemonSetPods returns those of pods that a DaemonSet has created for node or, if that is empty, for any node.
func filterDaemonSetPods(pods []*v1.Pod, node string) []*v1.Pod {
	return slices.DeleteFunc(pods, func(pod *v1.Pod) bool {
		target, _ := daemonutil.GetTargetNodeName(pod) // On an error, target is empty.
		return !kube.IsPerNodePod(pod) || node != "" && target != node
	})
}

// describeAgent returns a sentence on the DaemonSet pods of node that are named like pattern.
func (f Finder) describeAgent(ctx context.Context, pattern, node string) string {
	pods := filterDaemonSetPods(f.listPodsNamedLike(pattern), node)
	if len(pods) > 0 {
		return f.describePods(ctx, pods)
	}
	return cmp.Or(f.describeExcludedDaemonSet(ctx, pattern, node), fmt.Sprintf("No DaemonSet pod named like %q is on %s.", pattern, node))
}

// describeExcludedDaemonSet returns a sentence on a DaemonSet that is named like pattern and whose pod does not fit
// node, or "".
func (f Finder) describeExcludedDaemonSet(ctx context.Context, pattern, node string) string {
	sets, _ := cluster.List[*appsv1.DaemonSet](ctx, f.Source, cluster.Filter{}) // On an error, no DaemonSet is named.
	for _, set := range sets {
		pod := &v1.Pod{Namespace: set.Namespace, Name: set.Name, UID: set.UID, Labels: set.Spec.Template.Labels, Spec: set.Spec.Template.Spec}
		if !isNamedLike(pod, pattern) || !f.Sandbox.Serves(pod.Spec.SchedulerName) {
			continue
		}
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
		result, err := f.Sandbox.DryRun(pod, sandbox.DryRunOptions{FocusNode: node, SkipPreemption: true})
		if err == nil && result.Cycle != nil && narrate.RejectedNode(result.Cycle, node) != nil {
			return fmt.Sprintf("DaemonSet %s has no pod on %s, where it is %s.", kube.FormatName(set), node, cause.GetForNode(result.Cycle, node))
		}
	}
	return ""
}

// describePods returns a sentence on the first of pods that is not Ready, or else on the first. pods is not empty.
func (f Finder) describePods(ctx context.Context, pods []*v1.Pod) string {
	index := slices.IndexFunc(pods, isNotReady)
	if index < 0 {
		return fmt.Sprintf("Pod %s is Ready, so check its logs.", kube.FormatName(pods[0]))
	}
	pod := pods[index]
	// The Sandbox has no container states, and a replay may have scheduled the pod.
	if live, err := cluster.Get[*v1.Pod](ctx, f.Source, pod.Namespace, pod.Name); err == nil {
		pod = live
	}
	state := "is not Ready"
	if waiting := kube.FormatWaitingContainer(pod); waiting != "" {
		state += ": " + waiting
	} else if pod.Spec.NodeName == "" {
		state = "is Pending"
		if rejection := kube.FindRejection(pod); rejection != nil {
			message, _, _ := strings.Cut(rejection.Message, ". ")
			state += ": " + message
		}
	}
	return fmt.Sprintf("Pod %s %s.", kube.FormatName(pod), strings.TrimRight(state, ". "))
}

func isNotReady(pod *v1.Pod) bool { return !podutil.IsPodReady(pod) }
