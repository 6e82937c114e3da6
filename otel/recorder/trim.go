package recorder

import (
	"slices"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// briefNodes is how many nodes a paced record lists.
const briefNodes = 2

func dropRanking(c *schema.Cycle) {
	c.Decision = nil
	c.Top = nil
	c.ScoredNodes = nil
	c.Ranking = nil
	c.Batch = nil
}

// dropEvidence leaves a repeat its counts.
func dropEvidence(c *schema.Cycle) {
	listOnly(c, 0)
	dropRanking(c)
	if c.Preemption != nil {
		c.Preemption.Unhelpful = nil
	}
	c.Causes = nil
	c.CausesCut = 0
	c.Underlying = nil
	c.Evidence = nil
	c.Headroom = nil
	c.AllRejected = nil
}

// makeBrief keeps the answer, and little else.
func makeBrief(c *schema.Cycle) {
	c.LevelReduced = schema.ReducedByBudget
	listOnly(c, briefNodes)
	if c.Ranking != nil {
		c.NamesCut += len(c.Ranking.Rows)
	}
	for _, group := range c.AllRejected {
		c.NamesCut += len(group.Nodes)
	}
	c.Ranking = nil
	c.AllRejected = nil
	c.ScoredNodes = nil
	c.Headroom = nil
}

// listOnly keeps the nearest rejected nodes.
func listOnly(c *schema.Cycle, nodes int) {
	c.RejectedNodes = slices.Clone(c.RejectedNodes[:min(nodes, len(c.RejectedNodes))]) // It frees the others.
	for i := range c.Rejections {
		c.Rejections[i].Nodes = slices.DeleteFunc(c.Rejections[i].Nodes, func(name string) bool {
			return !slices.ContainsFunc(c.RejectedNodes, func(kept schema.RejectedNode) bool { return kept.Node == name })
		})
	}
}
