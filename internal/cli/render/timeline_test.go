package render

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var weekAgo = time.Now().Add(-7 * 24 * time.Hour)

// newTaintedCycle is an attempt, 20 minutes after the one before, whose nearest node has a taint.
func newTaintedCycle(attempt int, taint string) schema.Cycle {
	start := weekAgo.Add(time.Duration(attempt) * 20 * time.Minute)
	return schema.Cycle{
		Span:    schema.Span{ID: schema.NewSpanID(), Start: start, End: start},
		Outcome: schema.Outcome{Result: schema.Unschedulable}, Summary: "Blocked by " + taint + ".",
		Attempt: attempt, MainPlugin: "TaintToleration", Nodes: schema.NodeCounts{Total: 2},
		Queue:         schema.Queue{Wait: 1000, Parked: 1000, WokenBy: "NodeAdd"},
		Rejections:    []schema.Rejection{{Plugin: "NodeAffinity", Reason: "far", Count: 1}, {Plugin: "TaintToleration", Reason: "taint", Count: 1, Nodes: []string{"old-node"}}},
		Causes:        []schema.Cause{{Plugin: "TaintToleration", Obstacle: taint, Count: 1}, {Plugin: "NodeAffinity", Unselected: true, Count: 1}},
		RejectedNodes: []schema.RejectedNode{{Node: "old-node", Plugin: "TaintToleration"}},
	}
}

// newRepeat returns the deduplicated attempt that follows full.
func newRepeat(full schema.Cycle) schema.Cycle {
	c := newTaintedCycle(full.Attempt+1, "")
	c.Summary = "Only counts."
	c.SameAs = full.Attempt
	c.EvidenceAge = schema.MillisOf(c.Start.Sub(full.Start))
	c.Causes = nil
	c.RejectedNodes = nil
	return c
}

func renderCycles(t *testing.T, cycles ...schema.Cycle) (*report.Pod, string) {
	t.Helper()
	podReport, err := diagnose.NewTraceReport(&schema.Trace{Cycles: cycles}, 0, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return podReport, Pod(podReport, View{Details: true})
}

// assertPhrases finds the phrases in their order, however the text is wrapped.
func assertPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		_, after, found := strings.Cut(rest, phrase)
		if !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", phrase, text)
		}
		rest = after
	}
}

func TestAWeekFoldsToAScreen(t *testing.T) {
	for causes, middle := range map[int][]string{
		2:   {"The outcome changed 496 times; each follows once.", "team=0 (249 times", "team=1 (248 times"},
		500: {"the latest 5 of 497 follow.", "team=494", "team=498"},
	} {
		var cycles []schema.Cycle
		for attempt := 1; attempt <= 500; attempt++ {
			c := newTaintedCycle(attempt, fmt.Sprint("team=", attempt%causes))
			c.Events = []schema.Event{{Reason: "FailedScheduling", Text: fmt.Sprint(attempt, strings.Repeat(" word", 200))}}
			cycles = append(cycles, c)
		}
		podReport, text := renderCycles(t, cycles...)
		_, timeline, _ := strings.Cut(text, "Timeline")
		if lines := strings.Count(timeline, "\n"); lines > 30 || len(podReport.Timeline) != 1500 {
			t.Errorf("%d lines show %d entries", lines, len(podReport.Timeline))
		}
		assertPhrases(t, timeline, "1: unschedulable (TaintToleration): team=1", "Folded 1492 entries", "(497 Attempt, 497 Event, 498 Wait)", "-o json has every entry",
			"500: unschedulable (TaintToleration): team=0", "FailedScheduling: 500 word")
		assertPhrases(t, timeline, middle...)
	}
}

func TestTheCurrentCauseSurvivesAFloodOfEvents(t *testing.T) {
	cycles := []schema.Cycle{newTaintedCycle(1, "first"), newTaintedCycle(2, "second")}
	for attempt := 3; attempt <= 300; attempt++ {
		c := newTaintedCycle(attempt, "current")
		c.Events = []schema.Event{{Reason: "FailedScheduling", Text: fmt.Sprint(attempt)}}
		cycles = append(cycles, c)
	}
	_, text := renderCycles(t, cycles...)
	assertPhrases(t, text, "Timeline, folded", ": first", "Folded", ": second", "3-300: unschedulable (TaintToleration): current (298 times", "FailedScheduling: 300")
}

func TestRepeatedEvidenceShowsItsAge(t *testing.T) {
	full := newTaintedCycle(1, "team=a")
	podReport, text := renderCycles(t, full, newRepeat(full))
	assertPhrases(t, text, "Blocked by team=a.", "attempt 1, 20m0s earlier", "old-node", "1-2: unschedulable (TaintToleration): team=a (2 times")
	if podReport.SummarySpan != full.ID {
		t.Error("the link does not open on the evidence")
	}
}

func TestARepeatOfFormat1HasItsOwnSummary(t *testing.T) {
	full := newTaintedCycle(1, "gone")
	repeat := newRepeat(full)
	repeat.EvidenceAge = 0
	repeat.Nodes.Total = 7
	repeat.Rejections = []schema.Rejection{{Plugin: "TaintToleration", Reason: "taint", Count: 7}}
	podReport, text := renderCycles(t, full, repeat)
	assertPhrases(t, text, "Only counts.", "7 in all", "rejected 7 nodes", "from attempt 1, 20m0s earlier. It may be out of date", "old-node")
	if podReport.Summary != repeat.Summary || podReport.SummarySpan != repeat.ID {
		t.Errorf("the answer is %q, in span %s", podReport.Summary, podReport.SummarySpan)
	}
}

func TestMissingEvidenceIsReported(t *testing.T) {
	repeat := newRepeat(newTaintedCycle(1, "lost"))
	beforeFailover := newTaintedCycle(1, "another replica's")
	beforeFailover.Start = weekAgo
	for _, cycles := range [][]schema.Cycle{{repeat}, {beforeFailover, repeat}} {
		_, text := renderCycles(t, cycles...)
		assertPhrases(t, text, "Only counts.", "attempt 1, which is missing from the trace")
	}
}

func TestARateLimitedRecordShowsItsAge(t *testing.T) {
	limited := newTaintedCycle(300, "team=a")
	limited.LevelReduced = schema.ReducedByBudget
	_, text := renderCycles(t, limited)
	assertPhrases(t, text, "attempt 300 is the last one recorded, and is 68h", "later attempts may only be counted")
}
