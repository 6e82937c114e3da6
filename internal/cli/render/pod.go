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

// Pod prints the summary, the fixes, the evidence and the timeline, in that order.
func Pod(r *report.Pod, view View) string {
	sections := []section{{priority: essential, draw: func(p *page) { p.paragraph(bold, "", "%s", r.Summary) }}}
	sections = append(sections, buildAdviceSections(r.RootCause, r.Advice)...)
	sections = append(sections, section{priority: essential, draw: func(p *page) { p.writeOverview(r) }})
	sections = append(sections, buildEvidenceSections(r, view)...)
	if r.Node == nil && !view.Details {
		sections = append(sections, section{priority: medium, draw: func(p *page) { p.writeRecentHistory(r) }})
	}
	sections = append(sections, section{priority: essential, draw: func(p *page) { p.writeFooter(r) }})
	if r.Node == nil {
		sections = append(sections, section{priority: onlyInDetails, draw: func(p *page) { p.writeTimeline(r.Timeline) }})
	}
	p := newPage(view)
	p.writeSections(sections...)
	return p.out.String()
}

func buildEvidenceSections(r *report.Pod, view View) (sections []section) {
	add := func(priority priority, draw func(*page)) {
		sections = append(sections, section{priority: priority, draw: draw})
	}
	c := r.GetDetailedAttempt()
	if c != nil {
		add(low, func(p *page) { p.writeNodeCounts(c) })
	}
	if r.Node != nil {
		return append(sections, buildNodeResultSections(r.Node, c)...)
	}
	add(high, func(p *page) { p.writeOtherEvidence(r.Summary, getKeyEvidence(r, view.Details)) })
	if c == nil {
		return sections
	}

	// For a scheduled pod, the rejected nodes matter less than the feasible ones.
	rejected := high
	headroom := low
	if c.Result == schema.Success {
		rejected = low
		headroom = onlyInDetails
	}
	podEvidence := low
	if containsEvidence(r.Summary, c.Evidence) && (c.Binding == nil || containsEvidence(r.Summary, c.Binding.Evidence)) {
		podEvidence = onlyInDetails
	}
	sections = append(sections, buildRankingSections(c)...)
	add(podEvidence, func(p *page) { p.writePodEvidence(c) })
	add(rejected, func(p *page) { p.writeCauses(c) })
	switch {
	case len(c.Causes) == 0: // As in format 1.
		sections = append(sections, buildRejectionSections(c, rejected)...)
	case view.Details:
		sections = append(sections, buildRejectionSections(c, onlyInDetails)...)
	default:
		sections = append(sections, buildNearestNodeSections(c, r.Summary, max(rejected, medium))...)
		sections = append(sections, buildRejectionSections(c, onlyInDetails)...)
	}
	add(headroom, func(p *page) { p.writeHeadroom(c.Headroom) })
	add(getPreemptionPriority(r.GetCurrentAttempt().Preemption), func(p *page) { p.writePreemption(r.GetCurrentAttempt(), c.Preemption) })
	if r.Replay == nil { // The durations of a replay do not apply to the real scheduler.
		add(medium, func(p *page) { p.writePhases(r.Attempt) })
		add(onlyInDetails, func(p *page) { p.writeOutdatedEvidence(r) })
	}
	return sections
}

func getPreemptionPriority(preemption *schema.Preemption) priority {
	switch {
	case preemption == nil || preemption.Outcome == schema.PreemptionNotTried:
		return onlyInDetails
	case len(preemption.Candidates)+len(preemption.Cooldowns) > 0:
		return high
	}
	return low
}

func formatTruncatedList(names []string, count int) string {
	if count > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), count-len(names))
	}
	return cmp.Or(strings.Join(names, ", "), "no node")
}

func (p *page) writeEvidence(indent string, evidence []schema.Evidence) {
	for _, item := range evidence {
		p.paragraph(plain, indent+"- ", "%s", narrate.Fact(item))
	}
}

func (p *page) writePodEvidence(c *schema.Cycle) {
	evidence := c.Evidence
	if c.Binding != nil {
		evidence = slices.Concat(evidence, c.Binding.Evidence)
	}
	for i, item := range evidence {
		if i == 0 || item.Plugin != evidence[i-1].Plugin {
			p.heading("%s", item.Plugin)
		}
		indent := "  "
		if item.Domain != nil || item.Cut != nil {
			indent += "  "
		}
		p.writeEvidence(indent, evidence[i:i+1])
	}
}

// writePhases shows what was slow or failed, and every call to an extender.
func (p *page) writePhases(c *schema.Cycle) {
	phases := c.Phases
	if c.Binding != nil {
		phases = slices.Concat(phases, c.Binding.Phases)
	}
	phases = slices.DeleteFunc(slices.Clone(phases), func(phase schema.Phase) bool {
		return phase.Plugin == "" && phase.Result == "" && c.Level != schema.Top
	})
	if len(phases) > 0 {
		p.heading("Time")
	}
	for _, phase := range phases {
		text := narrate.Duration(phase.End.Sub(phase.Start))
		if call := phase.Extender; call != nil {
			text += fmt.Sprintf(" to %s at %s, %s in and %d out", call.Verb, phase.Plugin, narrate.Count(call.NodesIn, "node"), call.NodesOut)
		} else if phase.Plugin != "" {
			text += " in " + phase.Plugin
		}
		if phase.SampledNodes > 0 && phase.Plugin != "" {
			text += ", going by a sample of " + narrate.Count(phase.SampledNodes, "node")
		}
		if phase.Extender != nil && phase.Extender.Ignored {
			text += "; ignored"
		}
		if phase.Result != "" {
			text += fmt.Sprintf("; %s: %s", phase.Result, phase.Message)
		}
		p.paragraph(plain, fmt.Sprintf("  %-11s", phase.Name), "%s", text)
	}
}
