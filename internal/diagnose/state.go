package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

func newDeletedState() *report.State {
	return &report.State{Stage: report.Deleted, Text: "The pod is gone."}
}

// getState returns the State that the status of pod shows.
func getState(pod *v1.Pod) *report.State {
	s := &report.State{Node: pod.Spec.NodeName, SchedulerName: pod.Spec.SchedulerName, Created: pod.CreationTimestamp.Time}
	if c := kube.FindCondition(pod, v1.PodScheduled, v1.ConditionFalse); c != nil {
		s.Unscheduled = c.Message
	}
	s.Stage, s.Text = getStage(pod)
	if s.Text != "" {
		s.Text = endSentence(s.Text)
	}
	return s
}

func getStage(pod *v1.Pod) (report.Stage, string) {
	status := pod.Status
	node := cmp.Or(pod.Spec.NodeName, "no node")
	isTerminal := kube.IsTerminal(pod)
	isDeleted := pod.DeletionTimestamp != nil
	disruption := kube.FindCondition(pod, v1.DisruptionTarget, v1.ConditionTrue)
	switch {
	case status.Reason == "Evicted":
		return report.Evicted, fmt.Sprintf("Evicted from %s by its kubelet: %s", node, status.Message)
	case disruption != nil && disruption.Reason == v1.PodReasonPreemptionByScheduler && (isDeleted || isTerminal):
		return report.Preempted, fmt.Sprintf("Preempted on %s%s", node, includeIf(!isTerminal, ", and terminating"))
	case disruption != nil && (isDeleted || isTerminal):
		return report.Evicted, fmt.Sprintf("Evicted from %s%s (%s): %s", node, includeIf(!isTerminal, ", and terminating"), disruption.Reason, disruption.Message)
	case status.Phase == v1.PodFailed && isAdmissionFailure(status):
		return report.Refused, fmt.Sprintf("Bound to %s, then refused by the kubelet (%s): %s", node, status.Reason, status.Message)
	case isDeleted:
		finalizers := strings.Join(pod.Finalizers, ", ")
		return report.Terminating, "Terminating" + includeIf(pod.Spec.NodeName != "", ", on "+node) + includeIf(finalizers != "", "; its finalizers are "+finalizers)
	case status.Phase == v1.PodFailed:
		return report.Failed, "Failed on " + node + includeIf(status.Reason != "", " ("+status.Reason+")") + includeIf(status.Message != "", ": "+status.Message)
	case status.Phase == v1.PodSucceeded:
		return report.Succeeded, "Ran to completion on " + node
	case pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) > 0:
		return report.Gated, ""
	case pod.Spec.NodeName == "":
		return report.Pending, ""
	}
	stage := report.Running
	if status.Phase == v1.PodPending {
		stage = report.Bound
	}
	// Users mistake a waiting container for a scheduling problem.
	waiting := kube.FormatWaitingContainer(pod)
	return stage, includeIf(waiting != "", fmt.Sprintf("Bound to %s, where %s", pod.Spec.NodeName, waiting))
}

// isAdmissionFailure also tests the prefix of the kubelet's message, since each admission check has its own reason.
func isAdmissionFailure(status v1.PodStatus) bool {
	return strings.HasPrefix(status.Message, "Pod was rejected") || strings.HasPrefix(status.Reason, "OutOf") || status.Reason == "UnexpectedAdmissionError"
}

// bypassedScheduler reports whether pod was created with a node.
func bypassedScheduler(pod *v1.Pod) bool {
	return kube.IsMirrorPod(pod) || kube.WasCreatedWithNodeName(pod)
}

// prependState starts p.Summary with the pod's state, if that adds to it. Call it last. live is nil for a deleted pod.
func prependState(p *report.Pod, live *v1.Pod) {
	prefix := p.State.Text
	switch {
	case p.State.Stage == report.Preempted && len(p.Evictions) > 0 && p.Source != report.Replayed && p.Node == nil:
		return // The summary from the trace already reports the preemption, with its reason.
	case p.State.Stage == report.Preempted && p.Preemptor != nil && p.Preemptor.Name != "":
		prefix = endSentence(fmt.Sprintf("%s, for pod %s/%s", strings.TrimSuffix(prefix, "."), p.Preemptor.Namespace, p.Preemptor.Name))
	case p.State.Stage == report.Deleted && len(p.Evictions) > 0 && p.Node == nil:
		return
	case p.State.Stage == report.Deleted && p.Preemptor != nil && p.Preemptor.Name != "":
		p.Summary += fmt.Sprintf(" That is %s/%s.", p.Preemptor.Namespace, p.Preemptor.Name)
	case prefix != "" || p.State.IsUnscheduled() || p.Source != report.Replayed && p.Source != report.StatusOnly:
	case bypassedScheduler(live):
		prefix = fmt.Sprintf("Created on %s, so no scheduler saw it.", p.State.Node)
	case p.State.Stage == report.Running:
		prefix = fmt.Sprintf("Running on %s.", p.State.Node)
	default:
		prefix = fmt.Sprintf("Bound to %s.", p.State.Node)
	}
	p.Summary = strings.TrimSpace(prefix + " " + p.Summary)
}

func endSentence(text string) string { return strings.TrimRight(text, ".:\n ") + "." }

func includeIf(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}
