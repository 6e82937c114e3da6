package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// newPodReport returns the report on data, without a replay.
func (d diagnoser) newPodReport(ctx context.Context, data podData) (p *report.Pod, err error) {
	if data.trace == nil {
		p = newBaseReport(&schema.Trace{Pod: getPodReference(data.live)}, report.StatusOnly, data.events)
		p.State = getState(data.live)
		if p.State.IsUnscheduled() && p.State.Unscheduled != "" {
			p.Summary = endSentence("Pending. Its PodScheduled condition says: " + p.State.Unscheduled)
		} else if p.State.IsUnscheduled() {
			p.Summary = fmt.Sprintf("Pending. The scheduler %q has not reported on it.", p.State.SchedulerName)
		}
	} else {
		if p, err = NewTraceReport(data.trace, d.Attempt, data.live, data.events); err != nil {
			return nil, err
		}
		p.Link = d.formatLink(p.TraceID, p.SummarySpan)
		if d.Node != "" {
			setNodeResult(p, d.Node, func(c *schema.Cycle) nodeExistence { return d.getNodeExistence(ctx, c) })
		}
	}
	p.Claims, p.OtherUIDs = data.claims, data.otherUIDs
	p.Notes = append(p.Notes, data.notes...)
	return p, nil
}

var preemptedPattern = regexp.MustCompile(`^Preempted by pod (\S+) on node (\S+)`)

// newBaseReport returns a report that has the timeline, and no summary.
func newBaseReport(trace *schema.Trace, source report.Source, events []*v1.Event) *report.Pod {
	p := &report.Pod{
		APIVersion: report.APIVersion, Kind: "PodExplanation", Source: source, Pod: trace.Pod, TraceID: trace.ID,
		Gates: trace.Holds, Evictions: trace.Evictions, Timeline: buildTimeline(trace, events), Notes: slices.Clone(trace.Damage),
	}
	for _, event := range sortEvents(events) {
		component := cmp.Or(event.Source.Component, event.ReportingController)
		switch match := preemptedPattern.FindStringSubmatch(event.Message); {
		case isClaimEvent(event):
		case strings.Contains(component, "cluster-autoscaler") || strings.Contains(component, "karpenter"):
			p.Autoscaler = component + ": " + formatEvent(event)
		case event.Reason == "Preempted" && match != nil:
			p.Preemptor = &report.Preemptor{UID: match[1], Node: match[2]}
		}
	}
	return p
}

// newDeletedPodReport takes the Events of all pods that had one name. It returns nil unless one of them reports the
// preemption or the eviction of the last pod.
func newDeletedPodReport(events []*v1.Event) *report.Pod {
	if len(events) == 0 {
		return nil
	}
	events = sortEvents(events)
	last := events[len(events)-1].InvolvedObject
	events = slices.DeleteFunc(events, func(e *v1.Event) bool { return e.InvolvedObject.UID != last.UID })
	for _, event := range slices.Backward(events) {
		if slices.Contains([]string{"Preempted", "Evicted", "TaintManagerEviction"}, event.Reason) {
			p := newBaseReport(&schema.Trace{Pod: schema.Pod{Namespace: last.Namespace, Name: last.Name, UID: string(last.UID)}}, report.StatusOnly, events)
			p.State, p.Summary = newDeletedState(), endSentence(strings.TrimPrefix(formatEvent(event), "Preempted: "))
			return p
		}
	}
	return nil
}

// NewTraceReport returns the report on the given attempt of trace or, for 0, on its latest record. live is nil if the
// pod cannot be read. The only error is that the attempt is missing.
func NewTraceReport(trace *schema.Trace, attempt int, live *v1.Pod, events []*v1.Event) (*report.Pod, error) {
	trace = new(*trace)
	trace.Cycles = preferRecorded(trace.Cycles, func(c schema.Cycle) bool { return c.Source == "" })
	trace.Holds = preferRecorded(trace.Holds, func(h schema.Hold) bool { return h.Source == "" })
	trace.Evictions = preferRecorded(trace.Evictions, func(e schema.Eviction) bool { return e.Source == "" })
	p := newBaseReport(trace, report.Recorded, events)
	if live != nil {
		p.State = getState(live)
	}
	// Attempt numbers restart after a failover, so the search starts at the newest.
	index := len(trace.Cycles) - 1
	for attempt > 0 && index >= 0 && trace.Cycles[index].Attempt != attempt {
		index--
	}
	if index < 0 && attempt > 0 {
		return nil, fmt.Errorf("the trace has no attempt %d; it has %s", attempt, formatAttemptNumbers(trace.Cycles))
	}
	if index >= 0 {
		setAttempt(p, trace.Cycles[:index+1])
	}
	if c := p.Attempt; c != nil && index == len(trace.Cycles)-1 && c.LevelReduced == schema.ReducedByBudget {
		p.Notes = append(p.Notes, fmt.Sprintf("%s is the last one recorded, and is %s old; the pod has failed so often that later attempts may only be counted",
			report.FormatAttempt(c), max(0, time.Since(c.End)).Round(time.Second)))
	}
	if attempt == 0 {
		summarizeLatestRecord(p)
		if live != nil && live.Spec.NodeName != "" && len(trace.Evictions) == 0 && (p.Attempt == nil || p.Attempt.SelectedNode != live.Spec.NodeName) {
			p.Notes = append(p.Notes, fmt.Sprintf("the pod is on %s now, but the attempt that put it there is not in the trace; ask again in a few seconds", live.Spec.NodeName))
		}
	}
	p.Summary = cmp.Or(p.Summary, "The trace has no attempt that can be read.")
	return p, nil
}

// preferRecorded drops the observer's records if any of records is from the scheduler.
func preferRecorded[R any](records []R, isRecorded func(R) bool) []R {
	if !slices.ContainsFunc(records, isRecorded) {
		return records
	}
	return slices.DeleteFunc(slices.Clone(records), func(r R) bool { return !isRecorded(r) })
}

// setSummary takes the summary of one record, whose span is id.
func setSummary(p *report.Pod, summary string, id schema.SpanID, source schema.Provenance) {
	p.Summary, p.SummarySpan, p.Source = summary, id, cmp.Or(report.Source(source), report.Recorded)
}

// setAttempt makes the last of cycles the attempt of p.
func setAttempt(p *report.Pod, cycles []schema.Cycle) {
	p.Attempt, p.Evidence = &cycles[len(cycles)-1], findRepeatedAttempt(cycles)
	// Format 1 has no EvidenceAge. It is tested for each span, since a trace may span an upgrade.
	p.EvidenceOutdated = p.Evidence != nil && p.Attempt.EvidenceAge == 0
	setSummary(p, p.GetDetailedAttempt().Summary, p.GetDetailedAttempt().ID, p.Attempt.Source)
	if binding := p.Attempt.Binding; binding != nil && binding.Summary != "" {
		setSummary(p, binding.Summary, binding.ID, p.Attempt.Source)
	}
	if p.Attempt.Result == schema.Success && p.Attempt.Binding == nil {
		p.Notes = append(p.Notes, "no end of the binding is recorded yet: the pod may be waiting at Permit, or at PreBind for a volume or a device")
	}
}

// summarizeLatestRecord takes the summary of the last gate or eviction, if that is later than p.Attempt.
func summarizeLatestRecord(p *report.Pod) {
	var latest time.Time
	if p.Attempt != nil {
		latest = p.Attempt.Start
	}
	// A pod is gated while its own victims are evicted, and then the attempt is more informative.
	isPreempting := p.Attempt != nil && p.Attempt.Preemption != nil && p.Attempt.Preemption.Outcome == schema.PreemptionNominated
	if n := len(p.Gates); n > 0 && !p.Gates[n-1].Start.Before(latest) && !isPreempting {
		p.ActiveGate, latest = &p.Gates[n-1], p.Gates[n-1].Start
		setSummary(p, p.ActiveGate.Summary, p.ActiveGate.ID, p.ActiveGate.Source)
	}
	if n := len(p.Evictions); n > 0 && !p.Evictions[n-1].Start.Before(latest) {
		p.ActiveGate = nil
		setSummary(p, p.Evictions[n-1].Summary, p.Evictions[n-1].ID, p.Evictions[n-1].Source)
	}
}

// maxClockAdjustment is the tolerance for a change of the wall clock between two attempts.
const maxClockAdjustment = 5 * time.Second

// findRepeatedAttempt returns the attempt that the last of cycles repeats, or nil if there is none or it is missing.
func findRepeatedAttempt(cycles []schema.Cycle) *schema.Cycle {
	repeat := &cycles[len(cycles)-1]
	// Attempt numbers restart after a failover, and SameAs never refers to an attempt before one.
	for i := len(cycles) - 2; i >= 0 && repeat.SameAs > 0 && cycles[i].Attempt < cycles[i+1].Attempt; i-- {
		c := &cycles[i]
		ageMatches := repeat.EvidenceAge == 0 || (repeat.Start.Sub(c.Start)-repeat.EvidenceAge.Duration()).Abs() < maxClockAdjustment
		if c.Attempt == repeat.SameAs && c.SameAs == 0 && ageMatches {
			return c
		}
	}
	return nil
}

func formatAttemptNumbers(cycles []schema.Cycle) string {
	var numbers []int
	for _, c := range cycles {
		numbers = append(numbers, c.Attempt)
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	var runs []string
	for first, i := 0, 1; i <= len(numbers); i++ {
		if i == len(numbers) || numbers[i] != numbers[i-1]+1 {
			runs, first = append(runs, formatRange(numbers[first], numbers[i-1])), i
		}
	}
	return cmp.Or(strings.Join(runs, ", "), "none")
}

func formatRange(first, last int) string {
	if first == last {
		return strconv.Itoa(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}
