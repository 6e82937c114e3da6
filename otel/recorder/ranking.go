package recorder

import (
	"cmp"
	"math"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/internal/best"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func (b *builder) recordChoice(scoring bool) {
	c, s := b.cycle, b.search
	switch {
	case s.shortcut && b.inspector.Pod.Status.NominatedNodeName != "":
		c.Path = schema.Nominated
	case !scoring:
		c.Path = schema.FirstFeasible
	case s.shortcut:
		c.Path = schema.Batched
		c.Batch = &schema.Batch{OriginUID: s.hint.Origin.PodUID}
		if origin := s.hint.Origin; origin.PodUID != "" && origin.PodUID != string(b.inspector.Pod.UID) {
			c.Links = append(c.Links, schema.Link{TraceID: schema.TraceIDOf(origin.PodUID), SpanID: origin.Span})
		}
		if slices.ContainsFunc(s.hint.Scores, func(n fwk.NodePluginScores) bool { return n.Name == s.hint.Rescored }) {
			c.Batch.Rescored = s.hint.Rescored
		}
		b.recordRanking(s.hint.Scores)
	case len(s.scores) == 0:
		c.Path = schema.OnlyFeasible
	default:
		c.Path = schema.Scored
		b.recordRanking(s.scores)
	}
}

func (b *builder) recordRanking(scores []fwk.NodePluginScores) {
	if len(scores) == 0 {
		return
	}
	c := b.cycle
	c.Nodes.Scored = len(scores)
	if b.choiceOnly {
		return
	}
	decision := &schema.Decision{}
	c.Decision = decision
	listed, selected := b.leaders(scores, max(2, b.limits.nodes)) // The margin needs rank 2.
	for i := range scores {
		if scores[i].TotalScore == listed[0].TotalScore {
			decision.TiedNodes++
		}
	}

	columns := columnsOf(scores, b.inspector.Profile.Extenders())
	compared := listed
	if selected != listed[0] {
		compared = []*fwk.NodePluginScores{listed[0], selected}
	}
	order := columns.byInterest(columns.rows(compared), decision)
	if len(order) > b.limits.plugins {
		decision.PluginsCut = len(order) - b.limits.plugins
		order = order[:b.limits.plugins]
	}
	columns = columns.reordered(order)
	listed = listed[:min(len(listed), b.limits.nodes)]
	table := &schema.Ranking{Plugins: columns.names, Rows: columns.rows(listed)}
	c.Top = make([]schema.RankedNode, min(len(listed), schema.MaxTop))
	for i := range c.Top {
		c.Top[i] = table.Node(table.Rows[i])
	}
	if c.Observed != nil {
		b.listSelected(table, columns, selected)
	}

	if c.Level == schema.Full {
		b.addTheRest(table, columns, scores, listed)
	}
	if c.Level == schema.Full || len(listed) > schema.MaxTop {
		c.Ranking = table
	}
	if b.detailed() {
		b.recordScoring(scores, b.withFocus(listed[:min(len(listed), detailNodes)], scores), columns)
	}
}

// leaders also returns the selected node, which is the first unless another scheduler selected it.
func (b *builder) leaders(scores []fwk.NodePluginScores, limit int) (leaders []*fwk.NodePluginScores, selected *fwk.NodePluginScores) {
	if b.cycle.Observed != nil {
		return b.observedLeaders(scores, limit)
	}
	leaders = leadersOf(scores, b.cycle.SelectedNode, limit)
	return leaders, leaders[0]
}

func (b *builder) withFocus(listed []*fwk.NodePluginScores, scores []fwk.NodePluginScores) []*fwk.NodePluginScores {
	if b.focus == "" {
		return listed
	}
	at := slices.IndexFunc(scores, func(node fwk.NodePluginScores) bool { return node.Name == b.focus })
	if at < 0 || slices.Contains(listed, &scores[at]) {
		return listed
	}
	return append(slices.Clip(listed), &scores[at])
}

// leadersOf puts the chosen node first, also in a tie.
func leadersOf(scores []fwk.NodePluginScores, chosen string, limit int) []*fwk.NodePluginScores {
	winner := len(scores) - 1 // Upstream's heap leaves it there.
	for scores[winner].Name != chosen {
		winner--
	}
	byName := schema.TiesByName(len(scores))
	rest := best.List[*fwk.NodePluginScores]{Limit: limit - 1, Compare: func(a, b *fwk.NodePluginScores) int {
		if a.TotalScore != b.TotalScore || !byName {
			return cmp.Compare(b.TotalScore, a.TotalScore)
		}
		return cmp.Compare(a.Name, b.Name)
	}}
	rest.Items = make([]*fwk.NodePluginScores, 0, min(limit, len(scores)))
	floor := int64(math.MinInt64) // Spares most nodes the call.
	for i := range scores {
		if i != winner && (scores[i].TotalScore > floor || byName) {
			rest.Offer(&scores[i])
			if len(rest.Items) == rest.Limit {
				floor = rest.Items[rest.Limit-1].TotalScore
			}
		}
	}
	return slices.Insert(rest.Items, 0, &scores[winner])
}

// addTheRest completes a table that has the leaders. The new rows are sorted in the background.
func (b *builder) addTheRest(table *schema.Ranking, columns columns, scores []fwk.NodePluginScores, leaders []*fwk.NodePluginScores) {
	width := len(columns.names)
	lowest := leaders[len(leaders)-1].TotalScore
	size := 0
	b.table = table.Grow(len(scores))
	cells := b.table.Cells
	for i := range scores {
		node := &scores[i]
		size += schema.RowBytes(node.Name, width)
		if node.TotalScore < lowest || !slices.Contains(leaders, node) {
			table.Rows = append(table.Rows, columns.row(node, cells[i*width:(i+1)*width]))
		}
	}
	if size > tableBytes {
		schema.SortRows(table.Rows[len(leaders):], len(scores))
	}
	for ; size > tableBytes; b.cycle.NamesCut++ {
		last := len(table.Rows) - 1
		size -= schema.RowBytes(table.Rows[last].Node, width)
		table.Rows = table.Rows[:last]
	}
}

func (b *builder) recordScoring(scores []fwk.NodePluginScores, listed []*fwk.NodePluginScores, columns columns) {
	c, profile := b.cycle, b.inspector.Profile
	ran := make([]string, 0, len(columns.names))
	c.Decision.Weights = slices.Grow(c.Decision.Weights, len(columns.names))
	for _, weight := range profile.Weights {
		if slices.Contains(columns.names, weight.Name) {
			ran = append(ran, weight.Name)
			c.Decision.Weights = append(c.Decision.Weights, schema.PluginScore{Plugin: weight.Name, Value: weight.Score})
		} else {
			c.Decision.Skipped = append(c.Decision.Skipped, weight.Name)
		}
	}
	c.Decision.Uniform = columns.uniform(scores)
	c.ScoredNodes = make([]schema.ScoredNode, 0, len(listed))
	for _, node := range listed {
		raws := profile.TraceRawScores(*node)
		scored := schema.ScoredNode{Node: node.Name}
		scored.Raw = slices.Grow(scored.Raw, len(raws))
		for _, raw := range raws {
			scored.Raw = append(scored.Raw, schema.PluginScore{Plugin: raw.Name, Value: raw.Score})
		}
		// The inputs of a cached ranking were those of an earlier cycle.
		if c.Path == schema.Scored {
			scored.Evidence = b.inspector.Scored(b.scoredNode(node.Name), ran)
		}
		c.ScoredNodes = append(c.ScoredNodes, scored)
	}
}

// scoredNode is the NodeInfo that the score plugins were given.
func (b *builder) scoredNode(name string) fwk.NodeInfo {
	if b.search.extended {
		return b.search.feasibleNode(name)
	}
	return b.inspector.Snapshot(name)
}

// scoredWinner is nil unless the cycle has evidence for its scores.
func (b *builder) scoredWinner() fwk.NodeInfo {
	if b.cycle.Path != schema.Scored || !b.detailed() {
		return nil
	}
	return b.scoredNode(b.cycle.SelectedNode)
}
