package narrate

import (
	"fmt"
	"strings"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const mayDiffer = "the scheduler's profile may differ from the observer's, or the cluster changed in between"

// observedChoice is choice for a cycle of the observer. It names no plugin unless the node is the observer's best.
func observedChoice(c *schema.Cycle) string {
	o, n := c.Observed, c.Nodes
	sample := fmt.Sprintf("the observer searched %d of %d nodes, and the scheduler a sample of its own", n.Evaluated, n.Total)
	switch o.Agreement {
	case schema.Best:
		if c.Path == schema.Scored && n.Unvisited() > 0 {
			return decision(c) + "; " + sample
		}
		return choice(c)
	case schema.NearBest:
		return observedRank(c) + ". That is to be expected: " + sample
	case schema.Outscored:
		return observedRank(c) + ". The reason is not known: " + when(n.Unvisited() > 0, "%s; ", sample) + mayDiffer
	case schema.WouldReject:
		why := ""
		if rejected := RejectedNode(c, c.SelectedNode); rejected != nil {
			why = fmt.Sprintf(" (%s: %s)", rejected.Plugin, strings.Join(rejected.Reasons, ", "))
		}
		return fmt.Sprintf("Chose %s, which the observer would reject%s. The reason is not known: %s", c.SelectedNode, why, mayDiffer)
	}
	return "Chose " + c.SelectedNode + ", which the observer could not score"
}

func observedRank(c *schema.Cycle) string {
	text := fmt.Sprintf("Chose %s, which the observer ranks %d of %d", c.SelectedNode, c.Observed.Rank, c.Nodes.Scored)
	if len(c.Top) > 0 {
		text += fmt.Sprintf(", %d behind %s", c.Top[0].Score-c.Observed.Score, c.Top[0].Node)
	}
	return text
}

// observedFailure is failure for a cycle of the observer. Where the two differ, the scheduler's own words come first.
func observedFailure(c *schema.Cycle) string {
	reported := "The scheduler reported: " + sentence(c.Observed.Reported)
	switch {
	case c.Result == schema.Error || c.Observed.Agreement == schema.SameReasons:
		return failure(c)
	case c.Nodes.Feasible == 0:
		return reported + " The observer finds otherwise: " + failure(c)
	case c.Observed.Agreement == schema.NotCompared:
		return reported + " By itself, the pod fits on " + Count(c.Nodes.Feasible, "node")
	}
	return fmt.Sprintf("%s The observer finds room on %s; %s", reported, Count(c.Nodes.Feasible, "node"), mayDiffer)
}
