package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

const (
	// screenLines is the length of the longest timeline that is not folded.
	screenLines = 40
	// maxFoldedTextLength makes an entry of a folded timeline take two lines with its count.
	maxFoldedTextLength = 90
)

func (p *page) writeTimeline(entries []report.Entry) {
	full := newPage(p.View)
	full.writeFullTimeline(entries)
	if strings.Count(full.out.String(), "\n") <= screenLines {
		p.out.WriteString(full.out.String())
		return
	}
	p.heading("Timeline, folded, from %s", entries[0].Time.Local().Format("2006-01-02 MST"))
	for _, e := range foldTimeline(entries) {
		if e.Kind != "Folded" {
			e.Text = truncate(e.Text, maxFoldedTextLength)
		}
		p.writeEntry(e, "01-02 15:04:05")
	}
}

// recentEntries is the number of entries that are shown without Details.
const recentEntries = 3

// writeRecentHistory omits the waits, and the Events and gates that other sections already report.
func (p *page) writeRecentHistory(r *report.Pod) {
	entries := slices.DeleteFunc(slices.Clone(r.Timeline), func(e report.Entry) bool {
		isSchedulers := slices.ContainsFunc([]string{"FailedScheduling:", "Scheduled:", "Preempted:"}, func(reason string) bool { return strings.HasPrefix(e.Text, reason) })
		isClaims := slices.ContainsFunc(r.Claims, func(c report.Claim) bool { return c.Status != "Bound" && e.Text == "claim "+c.Name+": "+c.LastEvent })
		isAutoscalers := r.State.IsUnscheduled() && strings.HasSuffix(r.Autoscaler, ": "+e.Text)
		return e.Kind == "Wait" || e.Kind == "Held" && r.ActiveGate != nil || isSchedulers || isClaims || isAutoscalers
	})
	if len(entries) == 0 {
		return
	}
	p.heading("History")
	for _, e := range entries[max(0, len(entries)-recentEntries):] {
		label := fmt.Sprintf("%7s ago  %-10s", duration.ShortHumanDuration(time.Since(e.Last)), e.Kind)
		if e.Count > 1 && e.Kind == "Event" {
			e.Text = fmt.Sprintf("%d times: %s", e.Count, e.Text)
		}
		p.paragraph(plain, label, "%s", truncate(e.Text, p.Width-len(label)))
	}
}

func (p *page) writeFullTimeline(entries []report.Entry) {
	day := ""
	for _, e := range entries {
		if date := e.Time.Local().Format("2006-01-02 MST"); date != day {
			day = date
			p.heading("Timeline, %s", day)
		}
		p.writeEntry(e, time.TimeOnly)
	}
}

func (p *page) writeEntry(e report.Entry, timeLayout string) {
	start := e.Time.Local()
	text := e.Text
	if e.Count > 1 {
		last := e.Last.Local().Format(time.DateTime)
		text += fmt.Sprintf(" (%d times, until %s)", e.Count, strings.TrimPrefix(last, start.Format(time.DateOnly)+" "))
	}
	p.paragraph(plain, fmt.Sprintf("  %s  %-10s", start.Format(timeLayout), e.Kind), "%s", text)
}

// The numbers of entries in each part of a folded timeline.
const (
	foldedHeadLength  = 3
	maxFoldedOutcomes = 5
	foldedTailLength  = 5
)

// foldTimeline keeps the first and the last of entries, and the outcomes in between. An entry of the kind Folded
// counts the others.
func foldTimeline(entries []report.Entry) []report.Entry {
	if len(entries) <= foldedHeadLength+1+foldedTailLength {
		return entries
	}
	recent := len(entries) - foldedTailLength
	middle := entries[foldedHeadLength:recent]
	outcomes := slices.DeleteFunc(slices.Clone(middle), func(e report.Entry) bool { return e.Outcome == "" })

	text := fmt.Sprintf("%d entries until %s (%s).", len(middle), middle[len(middle)-1].Time.Local().Format(time.DateTime), countKinds(middle))
	if len(outcomes) > maxFoldedOutcomes {
		text += " The outcome changed " + narrate.Count(countChanges(outcomes), "time")
		outcomes = sumByOutcome(outcomes)
		if len(outcomes) > maxFoldedOutcomes {
			text += fmt.Sprintf("; the latest %d of %d follow.", maxFoldedOutcomes, len(outcomes))
			outcomes = keepLatest(outcomes, maxFoldedOutcomes)
		} else {
			text += "; each follows once."
		}
	} else if len(outcomes) > 0 {
		text += " Their outcomes follow."
	}
	folded := report.Entry{Time: middle[0].Time, Kind: "Folded", Text: text + " -o json has every entry."}
	return slices.Concat(entries[:foldedHeadLength], []report.Entry{folded}, outcomes, entries[recent:])
}

func countKinds(entries []report.Entry) string {
	counts := map[string]int{}
	for _, e := range entries {
		counts[e.Kind]++
	}
	kinds := slices.Sorted(maps.Keys(counts))
	for i, kind := range kinds {
		kinds[i] = fmt.Sprint(counts[kind], " ", kind)
	}
	return strings.Join(kinds, ", ")
}

// countChanges compares each of outcomes with the previous one of its kind.
func countChanges(outcomes []report.Entry) (changes int) {
	last := map[string]string{}
	for _, e := range outcomes {
		if cause, seen := last[e.Kind]; seen && cause != e.Outcome {
			changes++
		}
		last[e.Kind] = e.Outcome
	}
	return changes
}

// sumByOutcome keeps the order of first occurrence.
func sumByOutcome(outcomes []report.Entry) (sums []report.Entry) {
	index := map[string]int{}
	for _, e := range outcomes {
		if index, seen := index[e.Outcome]; seen {
			sums[index].Count += e.Count
			sums[index].Last = e.Last
			continue
		}
		index[e.Outcome] = len(sums)
		e.Text = e.Outcome
		sums = append(sums, e)
	}
	return sums
}

func keepLatest(entries []report.Entry, count int) []report.Entry {
	slices.SortStableFunc(entries, func(a, b report.Entry) int { return a.Last.Compare(b.Last) })
	entries = entries[len(entries)-count:]
	slices.SortStableFunc(entries, func(a, b report.Entry) int { return a.Time.Compare(b.Time) })
	return entries
}
