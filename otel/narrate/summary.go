package narrate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func sentence(text string) string { return strings.TrimRight(text, ". ") + "." }

// Cycle answers "why?" for one attempt.
func Cycle(c *schema.Cycle) string {
	wordChoice, wordFailure := choice, failure
	if c.Observed != nil {
		wordChoice, wordFailure = observedChoice, observedFailure
	}
	if c.Result == schema.Success {
		return sentence(wordChoice(c)) + futile(c) + formatTimeout(c)
	}
	text := strings.TrimRight(wordFailure(c), ".")
	if g := c.Group; g != nil && g.Result != schema.Success && g.TrialNode == "" && !g.NotTried {
		text += "; pod group " + c.PodGroup + " was not placed"
	}
	// Preemption has no part in a rejection at PreFilter, unless it has victims.
	if p := c.Preemption; p != nil && (c.FailedPhase != schema.PreFilter || len(p.Candidates) > 0 || p.WaitsFor != "") {
		text += "; " + PreemptionIn(c)
	}
	return sentence(text+when(c.SameAs > 0, "; the evidence is in attempt %d, %s earlier", c.SameAs, Duration(c.EvidenceAge.Duration()))) + formatTimeout(c)
}

// formatTimeout returns a sentence to append if a plugin's search timed out.
func formatTimeout(c *schema.Cycle) string {
	return when(c.TimedOutPlugin != "", " The search of %s reached its time limit; the nodes that it did not finish count as rejected.", c.TimedOutPlugin)
}

// futile is a second sentence, on the first rule that cannot do what its author meant.
func futile(c *schema.Cycle) string {
	if at := slices.IndexFunc(c.Evidence, func(e schema.Evidence) bool { return e.Futile != nil }); at >= 0 {
		return sentence(" Note: " + Fact(c.Evidence[at]))
	}
	return ""
}

func chosen(c *schema.Cycle) string {
	if c.Source == schema.Replayed {
		return "The scheduler would choose " + c.SelectedNode
	}
	return "Chose " + c.SelectedNode
}

func choice(c *schema.Cycle) string {
	chose := chosen(c)
	n := c.Nodes
	switch c.Path {
	case schema.Nominated:
		return chose + ": the pod was nominated for it and fits, so no other node was tried"
	case schema.FirstFeasible:
		return chose + ": it was the first node found to fit, and the profile scores nothing"
	case schema.OnlyFeasible:
		if len(c.Narrowings) > 0 && n.Evaluated == 1 {
			return fmt.Sprintf("%s: %s left no other node", chose, c.Narrowings[0].Plugin)
		}
		return chose + ": it is the only node" + when(n.Total > 1, " of %d that fits", n.Total)
	}
	chose = decision(c)
	switch {
	case c.Path == schema.Batched:
		return chose + ", in a ranking reused from a like pod"
	case n.Unvisited() > 0:
		return fmt.Sprintf("%s; the search stopped at %d of %d nodes", chose, n.Evaluated, n.Total)
	}
	return fmt.Sprintf("%s; %d of %s fit", chose, n.Feasible, Count(n.Total, "node"))
}

func decision(c *schema.Cycle) string {
	chose := chosen(c)
	switch d := c.Decision; {
	case d == nil || d.DecidedBy == "":
		return chose
	case d.DecidedBy == schema.Tie:
		return fmt.Sprintf("%s: an arbitrary pick among %d tied nodes", chose, d.TiedNodes)
	default:
		return fmt.Sprintf("%s: %s decided, by a margin of %d", chose, d.DecidedBy, d.Margin)
	}
}

// RejectedNode finds a node's evidence, or returns nil.
func RejectedNode(c *schema.Cycle, name string) *schema.RejectedNode {
	if at := slices.IndexFunc(c.RejectedNodes, func(n schema.RejectedNode) bool { return n.Node == name }); at >= 0 {
		return &c.RejectedNodes[at]
	}
	return nil
}

// FactsFor leaves out a node's evidence about resources other than the one that a reason names.
func FactsFor(r schema.Rejection, node *schema.RejectedNode) []schema.Evidence {
	return slices.DeleteFunc(slices.Clone(node.Evidence), func(e schema.Evidence) bool {
		return e.Shortfall != nil && !strings.HasSuffix(r.Reason, " "+e.Shortfall.Resource) ||
			e.Holder != nil && !strings.HasSuffix(r.Reason, " "+e.Holder.Resource)
	})
}

// PreemptionIn is Preemption for a cycle that may be a replay, in which no pod is evicted.
func PreemptionIn(c *schema.Cycle) string {
	p := c.Preemption
	if c.Source == schema.Replayed && p.Outcome == schema.PreemptionNominated && hasVictims(p) {
		return "it would preempt " + victims(p)
	}
	return Preemption(p)
}

func hasVictims(p *schema.Preemption) bool {
	return len(p.Candidates) > 0 && len(p.Candidates[0].Victims) > 0
}

func victims(p *schema.Preemption) string {
	best := p.Candidates[0]
	return best.Victims[0].Pod + when(best.VictimCount > 1, " and %d more", best.VictimCount-1) + when(p.Node != "", " to run on %s", p.Node)
}

// Preemption is a clause on what came of preemption.
func Preemption(p *schema.Preemption) string {
	switch p.Outcome {
	case schema.PreemptionNominated:
		if !hasVictims(p) {
			return "the pod is nominated for " + p.Node
		}
		return "it preempts " + victims(p)
	case schema.PreemptionWaiting:
		return fmt.Sprintf("it waits%s for victim %s to terminate", when(p.Node != "", " on %s", p.Node), p.WaitsFor)
	case schema.PreemptionNotHelpful:
		if len(p.Cooldowns) > 0 && p.Cooldowns[0].Invalid == "" {
			return fmt.Sprintf("preemption spared %s, in cooldown until %s", p.Cooldowns[0].Pod, p.Cooldowns[0].Until.UTC().Format(time.RFC3339))
		}
		return "preemption would not help"
	case schema.PreemptionFailed:
		return "preemption failed: " + p.Message
	default:
		return "preemption was not tried: " + strings.TrimPrefix(p.Message, "preemption: ")
	}
}

// Binding says why a pod was not bound to its node.
func Binding(b *schema.Binding, node string) string {
	return sentence(fmt.Sprintf("Binding to %s was stopped%s after %s: %s%s", node, culprit(b.Outcome), Duration(b.End.Sub(b.Start)),
		strings.TrimRight(b.Message, "."), blamed(b.Evidence, b.FailedPlugin)))
}

// Hold says what keeps a pod from being tried.
func Hold(h *schema.Hold) string { return sentence("Held by " + h.Plugin + ": " + h.Message) }

// Eviction tells a victim who took its room.
func Eviction(e *schema.Eviction) string {
	by := fmt.Sprintf("%s %s (priority %d over %d) on %s", e.Preemptor.Kind, e.Preemptor.Name, e.Preemptor.Priority, e.Priority, e.Node)
	lacked := when(len(e.Evidence) > 0, ". For that pod, %s", strings.Join(clauses(e.Evidence, summaryBlamed), "; "))
	switch e.Result {
	case schema.Evicted:
		if e.Preemptor.UID == "" {
			by = "a pod that is not known, on " + e.Node
		}
		return sentence("Preempted by " + by + lacked + when(e.Message != "", ". %s", e.Message))
	case schema.EvictionCancelled:
		return sentence("Preempted by " + by + " before it was bound, and sent back to the queue" + lacked)
	case schema.EvictionFailed:
		return sentence("Chosen as a victim of " + by + ", but the eviction failed: " + e.Message)
	case schema.EvictionAlreadyGone:
		return sentence("Chosen as a victim of " + by + ", but it was already gone")
	default:
		return sentence("Chosen as a victim of " + by + ", but an earlier failure stopped the preemption")
	}
}

// Duration keeps about three digits.
func Duration(d time.Duration) string {
	unit := time.Microsecond
	for unit < time.Second && d.Abs() >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}
