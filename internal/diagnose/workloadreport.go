package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/diagnose/controller"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// newMember keeps only the summary of trace, which may be nil, so that memory does not grow with the trace level.
func newMember(pod *v1.Pod, trace *schema.Trace) report.Member {
	m := report.Member{Pod: getPodReference(pod), Node: pod.Spec.NodeName, Cause: "no trace"}
	if trace == nil {
		return m
	}
	p, _ := NewTraceReport(trace, 0, pod, nil) // Attempt 0 is never missing.
	m.Traced, m.Summary = true, p.Summary
	switch c := p.Attempt; {
	case m.Node != "" && (c == nil || c.SelectedNode != m.Node):
		m.Cause = "not in the trace yet"
	case m.Node != "" && c.Decision != nil && c.Decision.DecidedBy != "":
		m.Cause = c.Decision.DecidedBy
	case m.Node != "":
		m.Cause = strings.ReplaceAll(string(c.Path), "_", " ")
	case p.ActiveGate != nil:
		m.Cause = "held by " + p.ActiveGate.Plugin
	case c == nil:
		m.Cause = "no attempt"
	case c.Binding != nil && c.Binding.Result != schema.Success:
		m.Cause = "binding stopped by " + cmp.Or(c.Binding.FailedPlugin, "an error")
	case c.Result == schema.Success:
		m.Cause = "binding is under way"
	default:
		m.Cause = cmp.Or(strings.Join(getRejectingPlugins(c), ", "), formatOutcome(c, ""))
	}
	return m
}

// newWorkloadReport sorts and counts members.
func newWorkloadReport(subject string, members []report.Member) *report.Workload {
	slices.SortFunc(members, func(a, b report.Member) int {
		return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	scheduled := slices.DeleteFunc(slices.Clone(members), func(m report.Member) bool { return m.Node == "" })
	unscheduled := slices.DeleteFunc(slices.Clone(members), func(m report.Member) bool { return m.Node != "" })
	getCause := func(m report.Member) string { return m.Cause }
	w := &report.Workload{
		APIVersion: report.APIVersion, Kind: "WorkloadExplanation", Subject: subject, Pods: members,
		Nodes: countMembers(scheduled, func(m report.Member) string { return m.Node }), DecidedBy: countMembers(scheduled, getCause), Pending: countMembers(unscheduled, getCause),
	}
	w.Summary = fmt.Sprintf("%s has %s: %d placed on %s", subject, narrate.Count(len(members), "pod"), len(scheduled), narrate.Count(len(w.Nodes), "node"))
	if len(unscheduled) > 0 {
		w.Summary += fmt.Sprintf(", and %d Pending (%s%s)", len(unscheduled), w.Pending[0].Name, includeIf(len(w.Pending) > 1, ", and other causes"))
	}
	w.Summary += "."
	return w
}

// countMembers groups members by getName, and returns the largest count first.
func countMembers(members []report.Member, getName func(report.Member) string) (counts []report.PodCount) {
	for _, group := range kube.GroupBy(members, getName) {
		counts = append(counts, report.PodCount{Name: getName(group[0]), Pods: len(group), Example: group[0]})
	}
	slices.SortFunc(counts, func(a, b report.PodCount) int { return cmp.Or(b.Pods-a.Pods, cmp.Compare(a.Name, b.Name)) })
	return counts
}

// newDiagnosedWorkload takes its summary from d. A Pending pod gets the cause of its group.
func newDiagnosedWorkload(subject string, pods []*v1.Pod, traces tracesByUID, d *report.Diagnosis) *report.Workload {
	causes := map[types.UID]string{}
	for _, group := range d.Groups {
		for _, pod := range group.Members {
			causes[pod.UID] = group.Cause
		}
	}
	members := make([]report.Member, len(pods))
	for i, pod := range pods {
		members[i] = newMember(pod, traces[pod.UID])
		members[i].Cause = cmp.Or(causes[pod.UID], members[i].Cause)
	}
	w := newWorkloadReport(subject, members)
	w.Diagnosis, w.Summary = d, d.RootCause.AppendTo(summarizeDiagnosis(subject, d))
	return w
}

func summarizeDiagnosis(subject string, d *report.Diagnosis) string {
	s := d.Status
	incomplete := controller.FindIncompleteRevision(s)
	scheduled := s.Existing - s.Pending
	switch {
	case s.Failure != "":
		return fmt.Sprintf("%s cannot create pods%s. Its controller reports: %s.", subject, formatCreatedCount(incomplete), strings.TrimRight(s.Failure, "."))
	case s.Blockage != nil:
		return formatBlockage(subject, s.Blockage)
	case len(d.Groups) > 0:
		text := fmt.Sprintf("%s has %d of %s Pending", subject, d.CountPods(), narrate.Count(max(s.Existing, d.CountPods()), "pod"))
		if len(d.Groups) > 1 {
			return fmt.Sprintf("%s, for %d causes; %s %s.", text, len(d.Groups), report.FormatPodsAre(d.Groups[0].Count), d.Groups[0].Cause)
		}
		return d.Groups[0].RootCause.AppendTo(text + ": " + d.Groups[0].Cause + ".")
	case s.Halt != "":
		return subject + " " + s.Halt + "."
	case incomplete != nil && s.Terminating > 0:
		return fmt.Sprintf("%s is missing %s.", subject, narrate.Count(incomplete.CountMissing(), "pod"))
	case incomplete != nil:
		return fmt.Sprintf("%s lacks pods%s.", subject, formatCreatedCount(incomplete))
	case s.Existing == 0:
		return subject + " has no pod that runs or waits."
	}
	text := fmt.Sprintf("%s has %s, all placed", subject, narrate.Count(scheduled, "pod"))
	switch {
	case s.Ready < scheduled:
		return fmt.Sprintf("%s, but %s not Ready, which is no matter of scheduling.", text, report.FormatPodsAre(scheduled-s.Ready))
	case d.Placement.Imbalance != nil:
		zones := d.Placement.Zones
		zone := zones[slices.IndexFunc(zones, func(zone report.Domain) bool { return zone.Name == d.Placement.Imbalance.Zone })]
		return fmt.Sprintf("%s, with %s in zone %s.", text, cmp.Or(includeIf(zone.Pods == 0, "none"), fmt.Sprint("only ", zone.Pods)), zone.Name)
	}
	return text + "."
}

func formatCreatedCount(revision *report.Revision) string {
	if revision == nil {
		return ""
	}
	text := fmt.Sprintf(": %d of %s", revision.Existing, narrate.Count(*revision.Desired, "pod")) + includeIf(revision.Name != "", " of revision "+revision.Name)
	if *revision.Desired == 1 {
		return text + " was created"
	}
	return text + " were created"
}

func formatBlockage(subject string, b *report.Blockage) string {
	old := fmt.Sprintf("the %s of its old revision %s", narrate.Count(b.OldPods, "pod"), strings.Join(b.OldRevisions, " and "))
	if b.Deadlock == "" {
		return fmt.Sprintf("The rollout of %s waits for %s to make way: a new pod is %s, and fits without them.", subject, old, b.Cause)
	}
	return fmt.Sprintf("The rollout of %s is stuck behind %s: a new pod is %s, and fits without them. %s", subject, old, b.Cause, b.Deadlock)
}
