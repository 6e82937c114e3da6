package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

// ranksOnScreen is the number of nodes that are ranked without Details.
const ranksOnScreen = 3

func buildRankingSections(c *schema.Cycle) []section {
	if len(c.Top) == 0 || c.Decision == nil {
		return nil
	}
	ranking := section{priority: high, draw: func(p *page) { p.writeRanking(c) }}
	return append([]section{ranking}, buildScoreInputSections(c, c.Top[:min(2, len(c.Top))]...)...)
}

func (p *page) writeRanking(c *schema.Cycle) {
	if !p.Details {
		best := *c
		best.Top = c.Top[:min(len(c.Top), ranksOnScreen)]
		c = &best
	}
	p.heading("Ranking")
	rank, node, total := column{cells: []string{"RANK"}, right: true}, column{cells: []string{"NODE"}}, column{cells: []string{"TOTAL"}, right: true}
	for i, n := range c.Top {
		rank.cells, node.cells, total.cells = append(rank.cells, strconv.Itoa(i+1)), append(node.cells, n.Node), append(total.cells, formatInt(n.Score))
	}
	if o := c.Observed; o != nil && o.Rank > len(c.Top) {
		withSelected := *c
		withSelected.Top = append(slices.Clip(c.Top), schema.RankedNode{Node: c.SelectedNode, Score: o.Score, Plugins: o.Plugins})
		c = &withSelected
		rank.cells = append(rank.cells, strconv.Itoa(o.Rank))
		node.cells = append(node.cells, c.SelectedNode)
		total.cells = append(total.cells, formatInt(o.Score))
	}
	var (
		plugins []column
		same    []string
	)
	for i, first := range c.Top[0].Plugins {
		scores := column{cells: []string{first.Plugin}, right: true}
		for _, n := range c.Top {
			cell := "?"
			if i < len(n.Plugins) {
				cell = formatInt(n.Plugins[i].Value)
			}
			scores.cells = append(scores.cells, cell)
		}
		if first.Plugin == c.Decision.DecidedBy {
			scores.cells[0], scores.style = "*"+first.Plugin, green
		}
		if len(c.Top) > 1 && len(slices.Compact(slices.Clone(scores.cells[1:]))) == 1 {
			same = append(same, first.Plugin+"="+scores.cells[1])
		} else {
			plugins = append(plugins, scores)
		}
	}
	p.table([]column{rank, node, total}, plugins...)
	p.writeRankingNotes(c, same)
}

func (p *page) writeRankingNotes(c *schema.Cycle, same []string) {
	var notes []string
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	d := c.Decision
	add(d.DecidedBy != schema.Tie && d.DecidedBy != "", "* decided.")
	add(c.Observed != nil && c.Observed.Rank > 1, "The scheduler chose %s.", c.SelectedNode)
	add(len(same) > 0, "Same on these nodes: %s.", strings.Join(same, ", "))
	add(len(d.Skipped) > 0 && p.Details, "Skipped: %s.", strings.Join(d.Skipped, ", "))
	add(d.PluginsCut > 0, "Level %s left out %s.", c.Level, narrate.Count(d.PluginsCut, "plugin"))
	add(c.Nodes.Scored > len(c.Top), "%d more scored; ask with --node.", c.Nodes.Scored-len(c.Top))
	if b := c.Batch; b != nil {
		add(b.OriginUID != "", "The ranking was made for the pod with UID %s.", b.OriginUID)
		add(b.Rescored != "", "Only %s was scored again.", b.Rescored)
	}
	if len(notes) > 0 {
		p.paragraph(dim, "  ", "%s", strings.Join(notes, " "))
	}
}

// buildScoreInputSections show what the plugins saw on the nodes, where their scores differ.
func buildScoreInputSections(c *schema.Cycle, nodes ...schema.RankedNode) (sections []section) {
	for i, score := range nodes[0].Plugins {
		if !slices.ContainsFunc(nodes, func(n schema.RankedNode) bool { return i < len(n.Plugins) && n.Plugins[i] != score }) {
			continue
		}
		priority := low
		if score.Plugin == c.Decision.DecidedBy {
			priority = medium
		}
		sections = append(sections, section{priority: priority, draw: func(p *page) { p.writeScoreInputs(c, score.Plugin, nodes) }})
	}
	return sections
}

func (p *page) writeScoreInputs(c *schema.Cycle, plugin string, nodes []schema.RankedNode) {
	for _, node := range nodes {
		index := slices.IndexFunc(c.ScoredNodes, func(n schema.ScoredNode) bool { return n.Node == node.Node })
		if index < 0 {
			continue
		}
		if p.countLines() == 0 {
			p.heading("What %s saw%s", plugin, formatPluginValue(", at weight %d", c.Decision.Weights, plugin))
		}
		p.paragraph(plain, "  ", "%s%s", node.Node, formatPluginValue(", raw score %d", c.ScoredNodes[index].Raw, plugin))
		p.writeEvidence("    ", getScoreInputs(c.ScoredNodes[index].Evidence, plugin))
	}
}

// getScoreInputs adds, for NodeResourcesBalancedAllocation, the usage that is recorded once, under NodeResourcesFit.
func getScoreInputs(all []schema.Evidence, plugin string) (evidence []schema.Evidence) {
	for _, item := range all {
		shared := plugin == "NodeResourcesBalancedAllocation" && item.Usage != nil && !slices.ContainsFunc(all, func(own schema.Evidence) bool {
			return own.Plugin == plugin && own.Usage != nil && own.Usage.Resource == item.Usage.Resource
		})
		if item.Plugin == plugin || shared {
			evidence = append(evidence, item)
		}
	}
	return evidence
}

func formatPluginValue(format string, values []schema.PluginScore, plugin string) string {
	if index := slices.IndexFunc(values, func(v schema.PluginScore) bool { return v.Plugin == plugin }); index >= 0 {
		return fmt.Sprintf(format, values[index].Value)
	}
	return ""
}

func buildNodeResultSections(v *report.NodeResult, c *schema.Cycle) []section {
	sections := []section{{priority: essential, draw: func(p *page) { p.writeNodeResult(v, c) }}}
	if v.Scores != nil && v.Against != nil && c.Decision != nil {
		sections = append(sections, buildScoreInputSections(c, *v.Scores, *v.Against)...)
	}
	return sections
}

func (p *page) writeNodeResult(v *report.NodeResult, c *schema.Cycle) {
	if v.Rejection != nil {
		p.heading("Rejected by %s", v.Rejection.Plugin)
		p.writeRejectedNode(v.Rejection, v.Rejection.Evidence)
		if narrate.RejectedNode(c, v.Name) == nil {
			p.paragraph(dim, "  ", "Evidence is recorded only for the listed nodes of each reason; --now has it for any node, as things stand.")
		}
	}
	if v.Scores == nil || v.Against == nil {
		return
	}
	p.heading("Rank %d against %s", v.Rank, v.Against.Node)
	plugin, own := column{cells: []string{"PLUGIN"}}, column{cells: []string{"THIS NODE"}, right: true}
	against, difference := column{cells: []string{"WINNER"}, right: true}, column{cells: []string{"DIFFERENCE"}, right: true}
	switch outscored := c.Observed != nil && c.Observed.Rank > 1; {
	case outscored && v.Against.Node != c.SelectedNode:
		against.cells[0] = "RANK 1"
	case v.Status == report.NodeSelected:
		against.cells[0] = "RANK 2"
	}
	for _, d := range append(v.PairScores(), report.ScorePair{Plugin: "total", Own: v.Scores.Score, Against: v.Against.Score}) {
		plugin.cells, own.cells, against.cells = append(plugin.cells, d.Plugin), append(own.cells, formatInt(d.Own)), append(against.cells, formatInt(d.Against))
		difference.cells = append(difference.cells, strings.Replace(fmt.Sprintf("%+d", d.Own-d.Against), "+0", "0", 1))
	}
	p.table([]column{plugin, own, against, difference})
}
