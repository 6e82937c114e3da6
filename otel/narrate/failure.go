package narrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// How much of each kind fits in a summary.
const (
	summaryCauses     = 3
	summaryUnderlying = 2
	summaryBlamed     = 3
	// namedPlaces is how many zones or pools are named. More are counted.
	namedPlaces = 2
)

func failure(c *schema.Cycle) string {
	switch g := c.Group; {
	case g != nil && g.Result != schema.Success && g.TrialNode != "":
		return fmt.Sprintf("The pod fitted on %s in a trial, but pod group %s was not placed: %s", g.TrialNode, c.PodGroup, g.Message)
	case g != nil && g.NotTried:
		return fmt.Sprintf("The pod was not tried, because pod group %s could not be placed: %s", c.PodGroup, g.Message)
	case c.Result == schema.Error:
		return "Scheduling failed" + culprit(c.Outcome) + ": " + c.Message
	case c.FailedPhase != "":
		return "The pod was rejected" + culprit(c.Outcome) + ": " + strings.TrimRight(c.Message, ".") + blamed(c.Evidence, c.FailedPlugin)
	case c.Nodes.Total == 0:
		return "The cluster has no nodes"
	}
	text := fmt.Sprintf("No node of %d fits", c.Nodes.Total)
	if len(c.Causes) == 0 || len(c.RejectedNodes) == 0 {
		counts := append(rejectionCounts(c), excluded(c)...)
		return text + when(len(counts) > 0, ": %s", strings.Join(counts, ", "))
	}
	if underlying := clauses(Surprising(c.Underlying), summaryUnderlying); len(underlying) > 0 {
		text += ": " + strings.Join(underlying, "; ")
	}
	text += ". " + nearest(c, c.Causes[0])
	if others := append(otherCauses(c.Causes[1:], c.CausesCut), excluded(c)...); len(others) > 0 {
		text += ". Of the others, " + strings.Join(others, ", ")
	}
	return text
}

func culprit(o schema.Outcome) string {
	return when(o.FailedPlugin != "", " by %s", o.FailedPlugin) + when(o.FailedPhase != "" && o.FailedPhase != schema.Extender, " at %s", o.FailedPhase)
}

func clauses(facts []schema.Evidence, limit int) (texts []string) {
	for _, fact := range facts {
		if len(texts) < limit && fact.Cut == nil {
			texts = append(texts, Fact(fact))
		}
	}
	return texts
}

func ofPlugin(facts []schema.Evidence, plugin string) []schema.Evidence {
	return slices.DeleteFunc(slices.Clone(facts), func(e schema.Evidence) bool { return e.Plugin != plugin })
}

func blamed(facts []schema.Evidence, plugin string) string {
	texts := clauses(ofPlugin(facts, plugin), summaryBlamed)
	return when(len(texts) > 0, " (%s)", strings.Join(texts, "; "))
}

// Obstacles gives one clause for each filter that a node fails.
func Obstacles(node *schema.RejectedNode) string {
	texts := []string{obstacle(node.Evidence, node.Plugin, strings.Join(node.Reasons, ", "))}
	for i, also := range node.AlsoFails {
		if i == 0 || also.Plugin != node.AlsoFails[i-1].Plugin {
			texts = append(texts, obstacle(ofPlugin(node.AlsoEvidence, also.Plugin), also.Plugin, also.Reason))
		}
	}
	return strings.Join(texts, "; also, ")
}

// Surprising leaves out that a pod's request is that of its one container, as its author expects.
func Surprising(facts []schema.Evidence) []schema.Evidence {
	return slices.DeleteFunc(slices.Clone(facts), func(e schema.Evidence) bool {
		r := e.Request
		return r != nil && r.Source == schema.FromContainer && r.Amount == r.Total && r.Default != schema.DefaultOfLimitRange
	})
}

func nearest(c *schema.Cycle, cause schema.Cause) string {
	node := cmp.Or(RejectedNode(c, cause.Nearest), &c.RejectedNodes[0])
	lead := "Nearest is "
	if cause.Unselected {
		lead = "The pod selects no node. Nearest is "
	} else if c.NearestUncertain {
		lead = "Nearest in a search that stopped short is "
	}
	return lead + node.Node + ": " + Obstacles(node) +
		when(cause.Count > 1 && !cause.Unselected, " (%s rejected %d for this%s)", cause.Plugin, cause.Count, when(Places(cause) != "", ", in %s", Places(cause)))
}

// obstacle takes a plugin's first fact, any further shortfall, and the first pod that holds room unexpectedly.
func obstacle(facts []schema.Evidence, plugin, reason string) string {
	var texts []string
	for i, fact := range facts {
		if fact.Cut == nil && (i == 0 || fact.Shortfall != nil || fact.Holder != nil && facts[i-1].Holder == nil) {
			texts = append(texts, Fact(fact))
		}
	}
	return cmp.Or(strings.Join(texts, ", and "), reason+" ("+plugin+")")
}

func otherCauses(causes []schema.Cause, more int) (texts []string) {
	for i, cause := range causes {
		if i+1 < summaryCauses || cause.Unselected {
			texts = append(texts, Cause(cause))
		} else {
			more++
		}
	}
	if more > 0 {
		texts = append(texts, Count(more, "more cause"))
	}
	return texts
}

// Cause is a clause with its count.
func Cause(cause schema.Cause) string {
	if cause.Unselected {
		return fmt.Sprintf("the pod does not select %d", cause.Count)
	}
	return fmt.Sprintf("%s rejected %d (%s)", cause.Plugin, cause.Count, cmp.Or(cause.Obstacle, strings.Join(cause.Reasons, ", ")))
}

// Places names the zones and pools of a cause's nodes. It is empty if they have no such labels.
func Places(cause schema.Cause) string {
	var kinds []string
	add := func(kind string, places []schema.PlaceCount) {
		var names []string
		nodes := 0
		for _, place := range places {
			names = append(names, place.Name)
			nodes += place.Nodes
		}
		slices.Sort(names)
		if len(names) > namedPlaces {
			kinds = append(kinds, when(nodes < cause.Count, "at least ")+Count(len(names), kind))
		} else if len(names) > 0 {
			kinds = append(kinds, kind+when(len(names) > 1, "s")+" "+strings.Join(names, " and "))
		}
	}
	add("pool", cause.Pools)
	add("zone", cause.Zones)
	return strings.Join(kinds, ", ")
}

// rejectionCounts is for a record that lists no node.
func rejectionCounts(c *schema.Cycle) (texts []string) {
	rejections := slices.Clone(c.Rejections)
	if at := slices.IndexFunc(rejections, func(r schema.Rejection) bool { return r.Plugin == c.MainPlugin }); at > 0 {
		rejections = slices.Insert(slices.Delete(rejections, at, at+1), 0, c.Rejections[at])
	}
	for _, r := range rejections[:min(len(rejections), summaryCauses)] {
		texts = append(texts, fmt.Sprintf("%s rejected %d (%s)", r.Plugin, r.Count, r.Reason))
	}
	if more := len(rejections) + c.RejectionsCut - len(texts); more > 0 {
		texts = append(texts, Count(more, "more reason"))
	}
	return texts
}

func excluded(c *schema.Cycle) []string {
	if c.Nodes.Excluded == 0 || len(c.Narrowings) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s excluded %d at PreFilter", c.Narrowings[0].Plugin, c.Nodes.Excluded)}
}
