package recorder

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// nearBestRank is the worst rank that sampling explains. Of two like samples, the best of one is behind k nodes of
// the other once in 2^k times.
const nearBestRank = 10

// recordObservedChoice is recordChoice for a node that another scheduler chose, and that need be neither feasible
// nor the best.
func (b *builder) recordObservedChoice(scoring bool) {
	c, s := b.cycle, b.search
	fits := s.feasibleNode(c.SelectedNode) != nil
	switch {
	case s.shortcut:
		c.Path = schema.Nominated
	case !scoring:
		c.Path = schema.FirstFeasible
	case fits && len(s.feasible) == 1:
		c.Path = schema.OnlyFeasible
	default:
		c.Path = schema.Scored
	}
	b.recordRanking(s.scores)

	observed := c.Observed
	switch {
	case !fits:
		observed.Agreement = schema.WouldReject
	case observed.Rank == 0:
		observed.Agreement = schema.NotCompared
	case observed.Rank == 1:
		observed.Agreement = schema.Best
	case observed.Rank <= nearBestRank && c.Nodes.Unvisited() > 0:
		observed.Agreement = schema.NearBest
	default:
		observed.Agreement = schema.Outscored
	}
	if c.Decision != nil && observed.Agreement != schema.Best {
		c.Decision.DecidedBy = ""
		c.Decision.Margin = 0
	}
}

// observedLeaders is leadersOf, with the selected node in its true place, which is the first among its equals.
func (b *builder) observedLeaders(scores []fwk.NodePluginScores, limit int) (leaders []*fwk.NodePluginScores, selected *fwk.NodePluginScores) {
	selected = &scores[slices.IndexFunc(scores, func(node fwk.NodePluginScores) bool { return node.Name == b.cycle.SelectedNode })]
	highest, ahead := selected, 0
	for i := range scores {
		if scores[i].TotalScore > selected.TotalScore {
			ahead++
		}
		if scores[i].TotalScore > highest.TotalScore {
			highest = &scores[i]
		}
	}
	b.cycle.Observed.Rank = ahead + 1
	leaders = leadersOf(scores, highest.Name, limit)
	if size := len(leaders); ahead < size {
		others := slices.DeleteFunc(leaders, func(node *fwk.NodePluginScores) bool { return node == selected })
		leaders = slices.Insert(others, ahead, selected)[:size]
	}
	return leaders, selected
}

// listSelected gives its scores, wherever it ranks.
func (b *builder) listSelected(table *schema.Ranking, columns columns, selected *fwk.NodePluginScores) {
	node := table.Node(columns.row(selected, make([]int64, len(columns.names))))
	b.cycle.Observed.Score = node.Score
	b.cycle.Observed.Plugins = node.Plugins
}
