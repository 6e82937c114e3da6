package fix

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	// daemonPriorityClass is the class that a fix creates. Some clusters allow the system's classes only in kube-system.
	daemonPriorityClass = "daemonset"
	// priorityMargin leaves values between that class and the pods that it outranks.
	priorityMargin = 1000
)

// findOutrankingPriority returns the highest priority among the movable pods on the node. isOutranked is false unless
// the pod is a DaemonSet's, and cannot preempt them all.
func (s proposalContext) findOutrankingPriority() (highest int32, isOutranked bool) {
	pods := slices.DeleteFunc(s.listPodsOnNode(s.node.Name), func(pod *v1.Pod) bool {
		return kube.IsPerNodePod(pod) || corev1helpers.PodPriority(pod) >= scheduling.HighestUserDefinablePriority
	})
	highest = corev1helpers.PodPriority(s.pod) - 1
	for _, pod := range pods {
		highest = max(highest, corev1helpers.PodPriority(pod))
	}
	return highest, kube.IsPerNodePod(s.pod) && highest >= corev1helpers.PodPriority(s.pod)
}

// raisePriority lets a DaemonSet's pod preempt the pods that could run on another node.
func raisePriority(s proposalContext) []plan {
	highest, isOutranked := s.findOutrankingPriority()
	if !isOutranked {
		return nil
	}
	raise := step{kind: advice.RaisePriority, target: "priority", value: scheduling.SystemNodeCritical, needsRollout: true, risk: "it preempts pods on any node that is full"}
	if s.pod.Namespace != metav1.NamespaceSystem {
		raise.value = daemonPriorityClass
		if simulate.Get[*schedulingv1.PriorityClass](s.Simulation, "", daemonPriorityClass) == nil {
			raise.creates = []sandbox.Object{&schedulingv1.PriorityClass{Name: daemonPriorityClass, Value: min(highest+priorityMargin, scheduling.HighestUserDefinablePriority)}}
		}
	}
	raise.text = fmt.Sprintf("Give the pod the PriorityClass %s: its priority %d does not outrank the pods on %s, which have up to %d.",
		raise.value, corev1helpers.PodPriority(s.pod), s.node.Name, highest)
	raise.editSpec = func(spec *v1.PodSpec) {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = raise.value, nil, nil
	}
	return singlePlan(raise)
}

func describeFullNode(s proposalContext) string {
	if len(getShortfalls(s)) == 0 {
		return ""
	}
	var resources []string
	for _, item := range getShortfalls(s) {
		resources = append(resources, item.Resource)
	}
	if s.computeScaleFactor(s.node) != 1 {
		return fmt.Sprintf("Replace %s by a larger node: moving its other pods would not free enough %s.", s.node.Name, joinWords(resources))
	}
	if highest, isOutranked := s.findOutrankingPriority(); isOutranked {
		return fmt.Sprintf("Give the DaemonSet a PriorityClass above %d, so that it preempts pods on %s, or replace that node by one with more %s. "+
			"A preempted pod loses its local data, and needs another node.", highest, s.node.Name, joinWords(resources))
	}
	if slices.Contains(resources, string(v1.ResourcePods)) {
		return fmt.Sprintf("Replace %s by a larger node, or raise its kubelet's maxPods: it is at its limit of %s pods.", s.node.Name, s.node.Status.Allocatable.Pods())
	}
	return fmt.Sprintf("Free %s on %s by moving or scaling down its other pods, or replace it by a larger node.", joinWords(resources), s.node.Name)
}
