package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// newEntry returns an entry for one occurrence. outcome is report.Entry.Outcome.
func newEntry(start time.Time, kind, text, outcome string) report.Entry {
	return report.Entry{Time: start, Last: start, Count: 1, Kind: kind, Text: text, Outcome: outcome}
}

func buildTimeline(trace *schema.Trace, events []*v1.Event) []report.Entry {
	entries := buildAttemptEntries(trace.Cycles)
	for _, gate := range trace.Holds {
		text := "by " + gate.Plugin + ": " + gate.Message
		entries = append(entries, newEntry(gate.Since, "Held", text, text))
	}
	for _, eviction := range trace.Evictions {
		entries = append(entries, newEntry(eviction.End, "Preempted", eviction.Summary, eviction.Summary))
	}
	entries = append(entries, buildEventEntries(trace, events)...)
	slices.SortStableFunc(entries, func(a, b report.Entry) int { return a.Time.Compare(b.Time) })
	return mergeDuplicates(entries)
}

// mergeDuplicates merges the entries of gates and of Events that have the same text.
func mergeDuplicates(entries []report.Entry) (merged []report.Entry) {
	first := map[[2]string]int{}
	for _, e := range entries {
		key := [2]string{e.Kind, e.Text}
		if index, seen := first[key]; seen && (e.Kind == "Event" || e.Kind == "Held") {
			merged[index].Count += e.Count
			if e.Last.After(merged[index].Last) {
				merged[index].Last = e.Last
			}
			continue
		}
		first[key], merged = len(merged), append(merged, e)
	}
	return merged
}

// formatOutcome returns equal text for attempts that belong in one entry. reason may be empty.
func formatOutcome(c *schema.Cycle, reason string) string {
	switch {
	case c.Result == schema.Success:
		return "reserved " + c.SelectedNode
	case c.Group != nil && c.Group.Result != schema.Success:
		return "its pod group was not placed"
	case c.Result == schema.Error:
		return "failed: " + c.Message
	}
	text := "unschedulable"
	if c.MainPlugin != "" {
		text += " (" + c.MainPlugin + ")"
		if reason != "" {
			text += ": " + reason
		}
	} else if plugins := getRejectingPlugins(c); len(plugins) > 0 { // Format 1 has no MainPlugin.
		text += " (" + strings.Join(plugins, "; ") + ")"
	}
	if p := c.Preemption; p != nil && (p.Outcome == schema.PreemptionNominated || p.Outcome == schema.PreemptionWaiting) {
		text += "; " + narrate.Preemption(p)
	}
	return text
}

// formatMainReason returns why c.MainPlugin rejected the nearest nodes. It omits counts, which change often.
func formatMainReason(c *schema.Cycle) string {
	if c.FailedPlugin != "" {
		return ""
	}
	for _, cause := range c.Causes {
		switch {
		case cause.Plugin != c.MainPlugin:
		case cause.Unselected:
			return "the pod selects no node"
		default:
			return cmp.Or(cause.Obstacle, strings.Join(cause.Reasons, ", "))
		}
	}
	return ""
}

// getRejectingPlugins returns the sorted names of the plugins that rejected nodes in c.
func getRejectingPlugins(c *schema.Cycle) (plugins []string) {
	if c.FailedPlugin != "" {
		return []string{c.FailedPlugin}
	}
	for _, r := range c.Rejections {
		plugins = append(plugins, r.Plugin)
	}
	slices.Sort(plugins)
	return slices.Compact(plugins)
}

func buildAttemptEntries(cycles []schema.Cycle) (entries []report.Entry) {
	outcomes := make([]string, len(cycles))
	for i := range cycles {
		detailed := cmp.Or(findRepeatedAttempt(cycles[:i+1]), &cycles[i])
		outcomes[i] = formatOutcome(&cycles[i], formatMainReason(detailed))
	}
	getRunKey := func(i int) string {
		if b := cycles[i].Binding; b != nil {
			return outcomes[i] + string(b.Result) + b.FailedPlugin
		}
		return outcomes[i]
	}
	first := 0
	for next := 1; next <= len(cycles); next++ {
		if next == len(cycles) || getRunKey(next) != getRunKey(first) || cycles[next].Attempt <= cycles[next-1].Attempt {
			entries = append(entries, buildRunEntries(cycles[first:next], outcomes[first])...)
			first = next
		}
	}
	return entries
}

// buildObservedEntries omits the queue time and the duration of the binding, which the observer cannot measure.
func buildObservedEntries(c *schema.Cycle, outcome string) []report.Entry {
	entries := []report.Entry{newEntry(c.Start, "Attempt", outcome, outcome)}
	if c.Binding != nil {
		entries = append(entries, newEntry(c.Binding.End, "Binding", "bound", "bound"))
	}
	return entries
}

// buildRunEntries returns one Wait, one Attempt and at most one Binding for run, consecutive attempts with outcome.
func buildRunEntries(run []schema.Cycle, outcome string) []report.Entry {
	first, last := &run[0], &run[len(run)-1]
	if first.Observed != nil {
		return buildObservedEntries(first, outcome) // Observed attempts have no numbers, so each run has one.
	}
	var (
		total    schema.Queue
		triggers []string
		count    = len(run)
	)
	for i, c := range run {
		total.Wait, total.Parked, total.Backoff, total.Active = total.Wait+c.Queue.Wait, total.Parked+c.Queue.Parked, total.Backoff+c.Queue.Backoff, total.Active+c.Queue.Active
		if trigger := formatRequeueTrigger(c.Queue.WokenBy); !slices.Contains(triggers, trigger) && len(triggers) < 5 {
			triggers = append(triggers, trigger)
		}
		if i > 0 {
			count += c.AttemptsSkipped
		}
	}
	attempts := formatRange(first.Attempt, last.Attempt) + ": " + outcome
	if first.AttemptsSkipped > 0 {
		attempts += fmt.Sprintf("; %s before it were only counted", narrate.Count(first.AttemptsSkipped, "attempt"))
	}
	waits := formatQueueTimes(total) + "; woken by " + strings.Join(triggers, ", ")
	if count > 1 {
		waits = "in all " + waits
	}
	entries := []report.Entry{
		newEntry(first.Start.Add(-first.Queue.Wait.Duration()), "Wait", waits, ""),
		newEntry(first.Start, "Attempt", attempts, outcome),
	}
	if b := last.Binding; b != nil && first.Binding != nil {
		end := "bound"
		if b.Result != schema.Success {
			end = "stopped by " + cmp.Or(b.FailedPlugin, "an error")
		}
		entries = append(entries, newEntry(first.Binding.End, "Binding", end+" after "+narrate.Duration(b.End.Sub(b.Start)), end))
	}
	for i := range entries {
		if count > 1 {
			entries[i].Count, entries[i].Last = count, last.Start
		}
	}
	return entries
}

func formatQueueTimes(q schema.Queue) string {
	var parts []string
	for _, part := range []struct {
		time  schema.Millis
		label string
	}{{q.Parked, "parked"}, {q.Backoff, "in backoff"}, {q.Active, "in the active queue"}} {
		if part.time > 0 {
			parts = append(parts, narrate.Duration(part.time.Duration())+" "+part.label)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no wait")
}

// formatRequeueTrigger describes label if it is one of upstream's that name no cluster event.
func formatRequeueTrigger(label string) string {
	switch label {
	case schema.WokenByFlush:
		return "the periodic flush"
	case "UnscheduledPodAdd", "UnschedulablePodAdd", "":
		return "its arrival"
	case "ScheduleAttemptFailure":
		return "the retry after a failure"
	case "ForceActivate":
		return "a plugin"
	}
	return label
}

// buildEventEntries returns entries for events, and for the Events in trace that have expired in the cluster.
func buildEventEntries(trace *schema.Trace, events []*v1.Event) (entries []report.Entry) {
	inCluster := map[string]bool{}
	for _, event := range events {
		inCluster[event.Reason] = true
		entries = append(entries, newEventEntry(event))
	}
	add := func(end time.Time, recorded []schema.Event) {
		for _, event := range recorded {
			if !inCluster[event.Reason] {
				entries = append(entries, newEntry(end, "Event", event.Reason+": "+event.Text, ""))
			}
		}
	}
	for _, c := range trace.Cycles {
		if add(c.End, c.Events); c.Binding != nil {
			add(c.Binding.End, c.Binding.Events)
		}
	}
	for _, eviction := range trace.Evictions {
		add(eviction.End, eviction.Events)
	}
	return entries
}

func newEventEntry(event *v1.Event) report.Entry {
	e := newEntry(cmp.Or(event.EventTime.Time, event.FirstTimestamp.Time, event.CreationTimestamp.Time), "Event", formatEvent(event), "")
	if isClaimEvent(event) {
		e.Text = "claim " + event.InvolvedObject.Name + ": " + e.Text
	}
	if event.EventTime.IsZero() {
		// The kubelet truncates times to the second. Rounding up sorts its Event after the binding that caused it.
		e.Time = e.Time.Add(time.Second - time.Millisecond)
	}
	e.Last = e.Time
	if series := event.Series; series != nil {
		e.Count = int(series.Count)
		e.Last = series.LastObservedTime.Time
	} else if event.Count > 1 {
		e.Count = int(event.Count)
		e.Last = event.LastTimestamp.Time
	}
	return e
}

func isClaimEvent(event *v1.Event) bool { return strings.HasSuffix(event.InvolvedObject.Kind, "Claim") }

// formatEvent omits the link to the trace, which a report has once.
func formatEvent(event *v1.Event) string {
	text, _, _ := strings.Cut(event.Message, schema.EventLinkPrefix)
	return event.Reason + ": " + text
}

// sortEvents returns a copy of events, sorted by last occurrence.
func sortEvents(events []*v1.Event) []*v1.Event {
	return slices.SortedStableFunc(slices.Values(events), func(a, b *v1.Event) int { return newEventEntry(a).Last.Compare(newEventEntry(b).Last) })
}
