package diagnose

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/diagnose/rootcause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// newRootCauseFinder takes the sandbox of a replay, or nil.
func (d diagnoser) newRootCauseFinder(replayed *sandbox.Sandbox) rootcause.Finder {
	return rootcause.Finder{Source: d.source, Sandbox: replayed, GetLastWarning: d.getLastWarning, Now: time.Now()}
}

func (d diagnoser) newPendingFinder(ctx context.Context, replayed *sandbox.Sandbox) pending.RootCauseFinder {
	finder := d.newRootCauseFinder(replayed)
	return func(pod *v1.Pod, podCause cause.Cause) *report.RootCause {
		return finder.ForPending(ctx, pod, podCause)
	}
}

// getLastWarning returns "" if the Events of object cannot be read.
func (d diagnoser) getLastWarning(ctx context.Context, object sandbox.Object) string {
	events, _ := d.listEvents(ctx, object.GetNamespace(), fields.Set{"involvedObject.uid": string(object.GetUID()), "type": v1.EventTypeWarning})
	if len(events) == 0 {
		return ""
	}
	return formatEvent(sortEvents(events)[len(events)-1])
}

// addRootCauseWithoutReplay completes p, the report on live. trace may be nil.
func (d diagnoser) addRootCauseWithoutReplay(ctx context.Context, p *report.Pod, live *v1.Pod, trace *schema.Trace) {
	finder := d.newRootCauseFinder(nil)
	switch {
	case p.State.IsUnscheduled():
		group := pending.GroupWithoutReplay([]*v1.Pod{live}, tracesByUID{live.UID: trace}, d.newPendingFinder(ctx, nil)).Groups[0]
		p.Cause, p.CauseKind, p.RootCause = group.Cause, group.CauseKind, group.RootCause
	case p.Node != nil && p.Node.Status == report.NodeRanked:
		p.RootCause = finder.ForTolerationWithoutSelector(ctx, live, p.Node.Name, p.Node.Against.Node)
	default:
		p.RootCause = finder.ForTerminating(ctx, live)
	}
	if p.RootCause == nil && p.Source == report.StatusOnly && p.State.Stage == report.Preempted {
		p.RootCause = d.explainPreemptor(ctx, p.Preemptor)
	}
	p.Summary = p.RootCause.AppendTo(p.Summary)
}

// explainPreemptor quotes the rejection that made preemptor, which may be nil, preempt.
func (d diagnoser) explainPreemptor(ctx context.Context, preemptor *report.Preemptor) *report.RootCause {
	if preemptor == nil {
		return nil
	}
	// The Events outlive the preemptor. Without its name, they are searched in all namespaces.
	events, _ := d.listEvents(ctx, preemptor.Namespace, fields.Set{"involvedObject.uid": preemptor.UID, "reason": "FailedScheduling"})
	for _, event := range slices.Backward(sortEvents(events)) {
		fitError, isParsed := kube.ParseFitError(event.Message)
		if !isParsed {
			continue
		}
		var reasons []string
		for _, reason := range slices.Sorted(maps.Keys(fitError.Reasons)) {
			reasons = append(reasons, fmt.Sprint(fitError.Reasons[reason], " ", reason))
		}
		object := event.InvolvedObject
		text := fmt.Sprintf("The scheduler had rejected %s/%s: %s.", object.Namespace, object.Name, strings.Join(reasons, ", "))
		if pod, err := cluster.Get[*v1.Pod](ctx, d.source, object.Namespace, object.Name); err == nil && pod.UID == object.UID {
			text += describePreemptor(pod, fitError)
		}
		return &report.RootCause{Kind: report.PreemptorRejected, Text: text}
	}
	return nil
}

// describePreemptor returns a sentence with the priority of pod and, if fitError reports them, its anti-affinity terms.
func describePreemptor(pod *v1.Pod, fitError kube.FitError) string {
	text := fmt.Sprint(" It has priority ", corev1helpers.PodPriority(pod))
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil && fitError.Reasons[interpodaffinity.ErrReasonAntiAffinityRulesNotMatch] > 0 {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			text += fmt.Sprintf(", and a required anti-affinity to %s over %s", metav1.FormatLabelSelector(term.LabelSelector), term.TopologyKey)
		}
	}
	return text + "."
}

// findNodeRootCause returns why the node of r attracts pods, or why pods that tolerate its taint run elsewhere.
func (d diagnoser) findNodeRootCause(ctx context.Context, r *report.Node, pods []*v1.Pod) *report.RootCause {
	if root := rootcause.ForMissingRequests(pods); root != nil || r.Load != report.LoadEmpty && r.Load != report.LoadLight {
		return root
	}
	index := slices.IndexFunc(r.SkippedBy, func(reason report.NodeReason) bool { return reason.Kind == cause.LowerScore && !reason.Pending })
	if index < 0 {
		return nil
	}
	pod := r.SkippedBy[index].Workloads[0].Pods[0]
	return d.newRootCauseFinder(nil).ForTolerationWithoutSelector(ctx, pod, r.Name, pod.Spec.NodeName)
}
