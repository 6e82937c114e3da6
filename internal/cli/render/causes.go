package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// The numbers of causes and of nearest nodes that are shown without Details.
const (
	causesOnScreen  = 5
	nearestOnScreen = 3
)

// writeCauses counts each rejected node of c once.
func (p *page) writeCauses(c *schema.Cycle) {
	if len(c.Causes) == 0 {
		return
	}
	p.heading("Rejected nodes, nearest to fitting first")
	visible := getVisible(p, c.Causes, causesOnScreen)
	for _, cause := range visible {
		text := cause.Plugin + ": " + cmp.Or(cause.Obstacle, strings.Join(cause.Reasons, ", "))
		if cause.Unselected {
			text = "the pod does not select them"
		}
		if domains := narrate.Places(cause); domains != "" {
			text += "; in " + domains
		}
		p.paragraph(plain, fmt.Sprintf("%*d  ", len(fmt.Sprint(c.Nodes.Total))+2, cause.Count), "%s", text)
	}
	if more := c.CausesCut + len(c.Causes) - len(visible); more > 0 {
		p.paragraph(dim, "  ", "and %s", narrate.Count(more, "more cause"))
	}
	if c.StoppedShort {
		p.paragraph(yellow, "  ", "The search for evidence stopped short, so another node may be nearer.")
	}
}

// buildNearestNodeSections describes the nearest node of each cause, and then the next nearest, with every filter that
// each fails. It omits a node whose evidence is already in summary or in an earlier section.
func buildNearestNodeSections(c *schema.Cycle, summary string, priority priority) (sections []section) {
	var names []string
	for _, cause := range c.Causes {
		if !cause.Unselected {
			names = append(names, cause.Nearest)
		}
	}
	for _, node := range c.RejectedNodes {
		if node.Plugin == c.MainPlugin {
			names = append(names, node.Node)
		}
	}
	printed := summary
	for _, name := range names {
		node := narrate.RejectedNode(c, name)
		if node == nil || len(sections) == nearestOnScreen || containsEvidence(printed, slices.Concat(node.Evidence, node.AlsoEvidence)) {
			continue
		}
		for _, item := range slices.Concat(node.Evidence, node.AlsoEvidence) {
			printed += narrate.Fact(item)
		}
		isFirst := len(sections) == 0
		sections = append(sections, section{priority: priority, continues: !isFirst, draw: func(p *page) {
			if isFirst {
				p.heading("Nearest nodes")
			}
			p.writeRejectedNode(node, node.Evidence)
		}})
	}
	return sections
}

func containsEvidence(text string, evidence []schema.Evidence) bool {
	return !slices.ContainsFunc(evidence, func(item schema.Evidence) bool { return !strings.Contains(text, narrate.Fact(item)) })
}

// writeOtherEvidence prints the items of evidence whose text is not in summary.
func (p *page) writeOtherEvidence(summary string, evidence []schema.Evidence) {
	var printed []string
	for _, item := range evidence {
		text := narrate.Fact(item)
		if strings.Contains(summary, text) || slices.Contains(printed, text) {
			continue
		}
		if len(printed) == 0 {
			p.heading("Contributing causes")
		}
		printed = append(printed, text)
		p.paragraph(plain, "  - ", "%s", text)
	}
}

// getKeyEvidence returns the evidence that is about no single node: why the pod was a victim, what underlies its
// rejections, and its ineffective constraints. Unless all is true, it omits what the pod's author already knows.
func getKeyEvidence(p *report.Pod, all bool) (evidence []schema.Evidence) {
	if n := len(p.Evictions); n > 0 {
		evidence = slices.Clone(p.Evictions[n-1].Evidence)
	}
	if c := p.GetDetailedAttempt(); c != nil {
		ineffective := slices.DeleteFunc(slices.Clone(c.Evidence), func(e schema.Evidence) bool { return e.Futile == nil })
		evidence = slices.Concat(evidence, c.Underlying, ineffective)
	}
	if all {
		return evidence
	}
	return narrate.Surprising(evidence)
}
