package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// setNodeResult sets p.Node and p.Summary for node. It calls getExistence only if the attempt does not name node.
func setNodeResult(p *report.Pod, node string, getExistence func(*schema.Cycle) nodeExistence) {
	p.Node = &report.NodeResult{Name: node, Status: report.NodeUnknown}
	switch c := p.GetDetailedAttempt(); {
	case p.ReplayGate != nil:
		p.Summary += " Until then no node is tried, " + node + " included."
	case c == nil:
		p.Summary = "No attempt is recorded, so nothing is known of " + node + ". " + p.Summary
	default:
		if p.Summary = explainNamedNode(p.Node, c); p.Summary == "" {
			p.Summary = explainUnnamedNode(p.Node, c, getExistence(c))
		}
	}
}

// explainNamedNode fills result and returns its summary. It returns "" if c does not name the node.
func explainNamedNode(result *report.NodeResult, c *schema.Cycle) string {
	ranked := c.Ranked()
	index := slices.IndexFunc(ranked, func(n schema.RankedNode) bool { return n.Node == result.Name })
	if index >= 0 {
		result.Rank, result.Scores, result.Against = index+1, &ranked[index], &ranked[0]
	}
	switch {
	case c.Observed != nil && c.Observed.Rank > 1 && result.Name == c.SelectedNode:
		result.Status = report.NodeSelected
		result.Rank = c.Observed.Rank
		result.Scores = &schema.RankedNode{Node: result.Name, Score: c.Observed.Score, Plugins: c.Observed.Plugins}
		if len(ranked) > 0 {
			result.Against = &ranked[0]
		}
		return c.Summary
	case c.Observed != nil && c.Observed.Rank > 1 && index >= 0 && ranked[index].Score > c.Observed.Score:
		result.Status = report.NodeRanked
		result.Against = &schema.RankedNode{Node: c.SelectedNode, Score: c.Observed.Score, Plugins: c.Observed.Plugins}
		return fmt.Sprintf("The observer ranks %s %d, ahead of the node that the scheduler chose. %s", result.Name, result.Rank, c.Summary)
	case result.Name == c.SelectedNode || index == 0:
		if result.Status, result.Against = report.NodeSelected, nil; len(ranked) > 1 {
			result.Against = &ranked[1]
		}
		return c.Summary
	case index > 0:
		result.Status = report.NodeRanked
		return formatScoreGap(result, c)
	}
	if result.Rejection = narrate.RejectedNode(c, result.Name); result.Rejection == nil {
		for _, group := range c.AllRejected {
			if slices.Contains(group.Nodes, result.Name) {
				result.Rejection = &schema.RejectedNode{Node: result.Name, Plugin: group.Plugin, Reasons: group.Reasons}
			}
		}
	}
	if result.Rejection == nil {
		return ""
	}
	result.Status = report.NodeRejected
	return fmt.Sprintf("%s was rejected by %s: %s.", result.Name, result.Rejection.Plugin, strings.Join(result.Rejection.Reasons, ", "))
}

func formatScoreGap(result *report.NodeResult, c *schema.Cycle) string {
	gap := result.Against.Score - result.Scores.Score
	if gap == 0 {
		return fmt.Sprintf("%s tied with %s at %d, and the pick among equals is arbitrary.", result.Name, result.Against.Node, result.Scores.Score)
	}
	text := fmt.Sprintf("%s ranked %d of %d, %d behind %s", result.Name, result.Rank, c.Nodes.Scored, gap, result.Against.Node)
	if pairs := result.PairScores(); len(pairs) > 0 {
		worst := slices.MinFunc(pairs, func(a, b report.ScorePair) int { return cmp.Compare(a.Own-a.Against, b.Own-b.Against) })
		text += fmt.Sprintf("; it lost most on %s (%d)", worst.Plugin, worst.Own-worst.Against)
	}
	return text + "."
}

// explainUnnamedNode sets result.Status and returns its summary, for a node that c does not name.
func explainUnnamedNode(result *report.NodeResult, c *schema.Cycle, existence nodeExistence) string {
	isComplete := listsAllEvaluatedNodes(c)
	switch {
	case existence == createdLater && isComplete:
		result.Status = report.NodeAbsent
		return fmt.Sprintf("%s was created after %s.", result.Name, report.FormatAttempt(c))
	case isComplete && c.Nodes.Evaluated == c.Nodes.Total && c.Group != nil && existence == existed:
		result.Status = report.NodeNotConsidered
		return result.Name + " was not considered: it is outside the placement that was tried for the pod group."
	case isComplete && c.Nodes.Evaluated == c.Nodes.Total:
		result.Status = report.NodeAbsent
		return fmt.Sprintf("%s was not among the %s that the scheduler had in %s.", result.Name, narrate.Count(c.Nodes.Total, "node"), report.FormatAttempt(c))
	case existence == nodeNotFound:
		return fmt.Sprintf("The trace does not name %s, and the cluster has no such node now.", result.Name)
	case c.Incomplete:
		return fmt.Sprintf("The trace does not name %s, but parts of %s are missing, so it cannot tell.", result.Name, report.FormatAttempt(c))
	case !isComplete && c.Level == schema.Full:
		return fmt.Sprintf("The trace does not name %s, but %s does not list every node, so it cannot tell.", result.Name, report.FormatAttempt(c))
	case !isComplete:
		return fmt.Sprintf("Level %s did not record %s. To record every node, annotate the pod, or its template, with %s=full and let it be tried again.", c.Level, result.Name, schema.LevelAnnotation)
	case existence != existed:
		return fmt.Sprintf("%s was not evaluated in %s: either it was not considered, or it did not exist then.", result.Name, report.FormatAttempt(c))
	}
	result.Status = report.NodeNotConsidered
	return result.Name + " was not considered: " + formatNotConsideredReason(c, result.Name) + "."
}

// listsAllEvaluatedNodes reports whether a node that c does not name was certainly not evaluated.
func listsAllEvaluatedNodes(c *schema.Cycle) bool {
	rejected, feasible := len(c.RejectedNodes), len(c.Ranked())
	if c.AllRejected != nil {
		rejected = 0
		for _, group := range c.AllRejected {
			rejected += len(group.Nodes)
		}
	}
	if c.SelectedNode != "" {
		feasible = max(feasible, 1)
	}
	// After an error the counts may be incomplete.
	return !c.Incomplete && c.Result != schema.Error && c.LevelReduced != schema.ReducedByFault && (c.Group == nil || !c.Group.NotTried) &&
		rejected >= c.Nodes.Evaluated-c.Nodes.Feasible && feasible >= max(c.Nodes.Feasible, c.Nodes.Scored)
}

func formatNotConsideredReason(c *schema.Cycle, node string) string {
	n := c.Nodes
	switch {
	case c.FailedPhase == schema.PreFilter:
		return c.FailedPlugin + " rejected the pod at PreFilter, before any node"
	case c.Path == schema.Nominated:
		return "the pod fitted on its nominated node, " + c.SelectedNode
	case c.Path == schema.Batched:
		return "it is not in the ranking that was reused from a like pod"
	}
	var plugins []string
	isIncludedByAll := true // Every PreFilter result is known to include node.
	for _, narrowing := range c.Narrowings {
		isIncluded := slices.Contains(narrowing.Nodes, node)
		if !isIncluded && len(narrowing.Nodes) == narrowing.Count {
			return narrowing.Plugin + " excluded it at PreFilter"
		}
		plugins, isIncludedByAll = append(plugins, narrowing.Plugin), isIncludedByAll && isIncluded
	}
	stopped := fmt.Sprintf("the search stopped once it had %s, after %d of %d", narrate.Count(n.Feasible, "feasible node"), n.Evaluated, n.Total)
	excluded := strings.Join(plugins, " or ") + " excluded it at PreFilter"
	switch {
	case isIncludedByAll:
		return stopped
	case n.Unvisited() == 0:
		return excluded
	}
	return "either " + excluded + ", or " + stopped
}
