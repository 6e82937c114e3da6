package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// maxBar is the length of the histogram's longest bar.
const maxBar = 40

func buildRejectionSections(c *schema.Cycle, priority priority) (sections []section) {
	for _, r := range c.Rejections {
		sections = append(sections, section{priority: priority, draw: func(p *page) { p.writeRejection(c, r) }})
	}
	if c.RejectionsCut > 0 {
		sections = append(sections, section{priority: priority, draw: func(p *page) {
			p.gap()
			p.paragraph(dim, "", "Not recorded: %s.", narrate.Count(c.RejectionsCut, "rarer reason"))
		}})
	}
	return sections
}

func (p *page) writeRejection(c *schema.Cycle, r schema.Rejection) {
	p.heading("%s rejected %s: %s", r.Plugin, narrate.Count(r.Count, "node"), r.Reason)
	for _, name := range r.Nodes {
		if node := narrate.RejectedNode(c, name); node != nil {
			p.writeRejectedNode(node, narrate.FactsFor(r, node))
		}
	}
	if more := r.Count - len(r.Nodes); more > 0 && len(r.Nodes) > 0 {
		p.paragraph(dim, "  ", "and %d more", more)
	}
}

func (p *page) writeRejectedNode(node *schema.RejectedNode, evidence []schema.Evidence) {
	if len(evidence) == 0 {
		p.paragraph(plain, "  ", "%s: %s", node.Node, strings.Join(node.Reasons, ", "))
	} else {
		p.paragraph(plain, "  ", "%s: %s", node.Node, narrate.Fact(evidence[0]))
		p.writeEvidence("    ", evidence[1:])
	}
	for i, failure := range node.AlsoFails {
		p.paragraph(plain, "    - ", "re-evaluated, it also fails %s: %s", failure.Plugin, failure.Reason)
		if i+1 == len(node.AlsoFails) || node.AlsoFails[i+1].Plugin != failure.Plugin {
			p.writeEvidence("      ", slices.DeleteFunc(slices.Clone(node.AlsoEvidence), func(e schema.Evidence) bool { return e.Plugin != failure.Plugin }))
		}
	}
	if len(node.NotEvaluated) > 0 {
		p.paragraph(dim, "    - ", "not evaluated: %s", strings.Join(node.NotEvaluated, ", "))
	}
}

func (p *page) writeHeadroom(h *schema.Headroom) {
	if h == nil || h.Nodes == 0 {
		return
	}
	p.heading("Headroom before this pod: at most %s of its size (%d by grade) on %s", narrate.Count(h.Replicas, "pod"), h.ByGrade, narrate.Count(h.Nodes, "node"))
	grade, cpu, memory := column{cells: []string{"GRADE"}, right: true}, column{cells: []string{"FREE CPU"}, right: true}, column{cells: []string{"FREE MEMORY"}, right: true}
	nodes, bars, most := column{cells: []string{"NODES"}, right: true}, column{cells: []string{""}}, maxBar
	for _, g := range h.Grades {
		most = max(most, g.Nodes)
	}
	for _, g := range h.Grades {
		grade.cells, nodes.cells = append(grade.cells, strconv.Itoa(g.Grade)), append(nodes.cells, strconv.Itoa(g.Nodes))
		cpu.cells, memory.cells = append(cpu.cells, ">= "+string(g.CPU)), append(memory.cells, ">= "+string(g.Memory))
		bars.cells = append(bars.cells, strings.Repeat("#", max(1, int(maxBar*float64(max(0, g.Nodes))/float64(most)))))
	}
	p.table([]column{grade, cpu, memory, nodes, bars})
	var totals []string
	for _, t := range h.Totals {
		totals = append(totals, fmt.Sprintf("%s %s free for %s asked", t.Free, t.Resource, t.Asked))
	}
	switch sums := strings.Join(totals, ", "); {
	case h.Shortage == schema.TooLarge:
		p.paragraph(yellow, "  ", "None of these nodes is large enough, even when empty.")
	case h.Shortage == schema.Fragmented:
		p.paragraph(yellow, "  ", "The total is enough (%s), but no single node is.", sums)
	case sums != "":
		p.paragraph(yellow, "  ", "In all there is %s.", sums)
	}
	p.paragraph(dim, "  ", "Basis: %s.", h.Basis)
	if h.LeftOut > 0 {
		p.paragraph(dim, "  ", "It leaves out %s ruled out for other causes.", narrate.Count(h.LeftOut, "node"))
	}
}

// writePreemption takes the counts that a deduplicated attempt omits from earlier.
func (p *page) writePreemption(c *schema.Cycle, earlier *schema.Preemption) {
	now := c.Preemption
	if now == nil {
		return
	}
	p.heading("Preemption")
	p.paragraph(plain, "  ", "%s.", capitalize(strings.TrimRight(narrate.PreemptionIn(c), ".")))
	if now.Unresolvable > 0 {
		p.paragraph(plain, "  - ", "%s: rejected for a cause that no eviction cures", narrate.Count(now.Unresolvable, "node"))
	}
	unhelpful := now.Unhelpful
	if earlier != nil && unhelpful == nil && earlier.Outcome == now.Outcome {
		unhelpful = earlier.Unhelpful
	}
	for _, u := range unhelpful {
		p.paragraph(plain, "  - ", "%s: %s", narrate.Count(u.Nodes, "node"), u.Reason)
	}
	for i, candidate := range now.Candidates {
		result := "lost on " + candidate.LostOn
		if i == 0 {
			result = strings.TrimSuffix("chosen of "+narrate.Count(now.CandidatesFound, "candidate")+" by "+now.Rule, " by ")
			if now.CandidatesFound == 1 {
				result = "the only candidate"
			}
		}
		var victims []string
		for _, victim := range candidate.Victims {
			victims = append(victims, fmt.Sprintf("%s (priority %d)", victim.Pod, victim.Priority))
		}
		p.paragraph(plain, "  ", "%s: %s", cmp.Or(candidate.Node, "the cluster"), result)
		p.paragraph(plain, "    - ", "evicts %s, with %s", formatTruncatedList(victims, candidate.VictimCount), narrate.Count(candidate.BudgetViolations, "budget violation"))
	}
	p.writeCooldowns(now)
}

func (p *page) writeCooldowns(preemption *schema.Preemption) {
	for _, c := range preemption.Cooldowns {
		switch until := c.Until.Local().Format(time.DateTime); {
		case c.Invalid != "":
			p.paragraph(yellow, "  - ", "did not spare %s on %s: %s", c.Pod, c.Node, c.Invalid)
		case c.Capped:
			p.paragraph(plain, "  - ", "spared %s on %s until %s, the longest cooldown allowed", c.Pod, c.Node, until)
		default:
			p.paragraph(plain, "  - ", "spared %s on %s until %s", c.Pod, c.Node, until)
		}
	}
	if more := preemption.CooldownsFound - len(preemption.Cooldowns); more > 0 {
		p.paragraph(dim, "  - ", "and %d more with a cooldown", more)
	}
}

// capitalize serves clauses that start with an ASCII word.
func capitalize(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] }
