package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

// writeAdvice prints the fixes, and then the next steps, which were not simulated.
func (p *page) writeAdvice(a advice.Advice) {
	for _, s := range buildAdviceParts(a) {
		s.draw(p)
	}
}

// buildAdviceSections returns the next step of root and the sections of a, after a blank line. Of a, only the first
// section is essential.
func buildAdviceSections(root *report.RootCause, a advice.Advice) []section {
	parts := buildAdviceParts(a)
	if len(parts) > 0 {
		parts[0].priority = essential
	}
	if root != nil && root.NextStep != "" {
		parts = slices.Insert(parts, 0, section{priority: essential, draw: func(p *page) { p.writeRootCauseStep(root) }})
	}
	if len(parts) == 0 {
		return nil
	}
	return append([]section{{priority: essential, draw: (*page).gap}}, parts...)
}

func buildAdviceParts(a advice.Advice) (parts []section) {
	for i, fix := range a.Fixes {
		label := "Fix"
		if len(a.Fixes) > 1 {
			label = fmt.Sprint("Fix ", i+1)
		}
		parts = append(parts, section{priority: high, name: "more fixes", continues: i > 0, draw: func(p *page) { p.writeFix(label, fix) }})
	}
	for _, step := range a.NextSteps {
		parts = append(parts, section{priority: high, name: "next steps", draw: func(p *page) { p.writeNextStep(step) }})
	}
	if a.StoppedShort {
		parts = append(parts, section{priority: essential, draw: func(p *page) {
			p.paragraph(dim, labelOf(""), "The search for fixes stopped short, so it may have missed some.")
		}})
	}
	return parts
}

// writeFix prints a fix under a label of six characters at most.
func (p *page) writeFix(label string, fix advice.Fix) {
	p.paragraph(green, labelOf(label), "%s %s", fix.Text, formatSimulation(fix))
	for _, change := range fix.Changes {
		for line := range strings.Lines(change.Diff) {
			p.verbatim(labelOf(""), strings.TrimSuffix(line, "\n"))
		}
	}
	for _, command := range fix.Commands {
		p.verbatim(labelOf(""), command)
	}
}

func (p *page) writeNextStep(step advice.NextStep) {
	if step.Untested {
		p.field("Next", "(untested) %s", step.Text)
	} else {
		p.field("Next", "%s", step.Text)
	}
}

// writeRootCauseStep prints the next step of root, which may be nil.
func (p *page) writeRootCauseStep(root *report.RootCause) {
	if root != nil && root.NextStep != "" {
		p.writeNextStep(advice.NextStep{Text: root.NextStep, Untested: true})
	}
}

// writeFirstAdvice prints the first fix, or else the first next step.
func (p *page) writeFirstAdvice(a advice.Advice) {
	if len(a.Fixes) > 0 {
		p.writeFix("Fix", a.Fixes[0])
	} else if len(a.NextSteps) > 0 {
		p.writeNextStep(a.NextSteps[0])
	}
}

func formatTried(fix advice.Fix) string {
	if len(fix.After) > 0 {
		return "Tried after the fixes above:"
	}
	return "Tried:"
}

func formatSimulation(fix advice.Fix) string {
	together := fix.Together
	switch {
	case fix.Kind == advice.AddReplica || fix.Kind == advice.LoosenPDB:
		return formatTried(fix) + " the drain evicts them, and they run again."
	case together == nil || together.Pods == 1:
		return formatTried(fix) + " the pod goes to " + fix.Node + "."
	}
	text := fmt.Sprintf("%s it places %d of %s, the first on %s", formatTried(fix), together.Placed, narrate.Count(together.Pods, "pod"), fix.Node)
	if together.Untried > 0 {
		text += fmt.Sprintf("; %d were not tried", together.Untried)
	}
	return strings.TrimSuffix(text, ".") + "."
}
