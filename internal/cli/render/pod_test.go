package render

import (
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func asObserved(c schema.Cycle) schema.Cycle {
	c.Source = schema.Observed
	return c
}

func TestObservedSourceIsShown(t *testing.T) {
	_, text := renderCycles(t, asObserved(newTaintedCycle(1, "team=a")))
	assertPhrases(t, text, "Blocked by team=a.", "Source observed beside the scheduler")
}

func TestRecordedWinsOverObserved(t *testing.T) {
	_, text := renderCycles(t, newTaintedCycle(1, "team=a"), asObserved(newTaintedCycle(2, "team=b")))
	assertPhrases(t, text, "Blocked by team=a.", "Source recorded by the scheduler")
	if strings.Contains(text, "team=b") {
		t.Errorf("the observed attempt is shown:\n%s", text)
	}
}

func TestOmittedSectionsAreNamedAndCommandsAreNotWrapped(t *testing.T) {
	podReport, _ := renderCycles(t, newTaintedCycle(1, "team=a"))
	command := "kubectl patch  " + strings.Repeat("x ", 400) + "'end'"
	fix := advice.Fix{Text: "Change it.", Node: "n1", Commands: []string{command}}
	podReport.Fixes = []advice.Fix{fix, fix, fix}
	podReport.NextSteps = []advice.NextStep{{Text: "Check it.", Untested: true}}

	text := Pod(podReport, View{})
	assertPhrases(t, text, "Fix 1 Change it. Tried: the pod goes to n1.", "Fix 2", "Next (untested) Check it.", "--details shows everything, with more fixes.")
	if rows := newPage(View{}).countRows(text); rows > screenRows {
		t.Errorf("the answer takes %d rows:\n%s", rows, text)
	}
	if full := strings.Count(Pod(podReport, View{Width: 40, Details: true}), " "+command+"\n"); full != len(podReport.Fixes) {
		t.Errorf("%d commands are unwrapped", full)
	}
}

func TestEarlierPodsAreTrimmed(t *testing.T) {
	podReport, _ := renderCycles(t, newTaintedCycle(1, "team=a"))
	podReport.OtherUIDs = strings.Fields("u1 u2 u3 u4 u5")
	assertPhrases(t, Pod(podReport, View{}), "ask by UID: u1, u2 and 3 more")
	assertPhrases(t, Pod(podReport, View{Details: true}), "u1, u2, u3, u4, u5")
}
