package schema

import (
	"cmp"
	"slices"
)

// Decision says why rank 1 won.
type Decision struct {
	DecidedBy string `attr:"decided_by" json:"decidedBy"`
	Margin    int64  `attr:"margin,always" json:"margin"`
	TiedNodes int    `attr:"tied_nodes" json:"tiedNodes"`
	// PluginsCut counts the plugins that scored but are not listed.
	PluginsCut int           `attr:"plugins_cut" json:"pluginsCut,omitempty"`
	Weights    []PluginScore `attr:"weights,pair" json:"weights,omitempty"`
	Skipped    []string      `attr:"plugins_skipped" json:"pluginsSkipped,omitempty"`
	// Uniform gave every scored node the same.
	Uniform []string `attr:"plugins_uniform" json:"pluginsUniform,omitempty"`
}

// PluginScore is a score or a weight of a plugin or an extender.
type PluginScore struct {
	Plugin string `json:"plugin"`
	Value  int64  `json:"value"`
}

// RankedNode is a node with its total and its weighted scores.
type RankedNode struct {
	Node    string        `attr:"node" json:"node"`
	Score   int64         `attr:"score,always" json:"score"`
	Plugins []PluginScore `attr:"plugins,pair" json:"plugins,omitempty"`
}

// ScoredNode is what the score plugins saw on a listed node.
type ScoredNode struct {
	Node string `attr:"node" json:"node"`
	// Raw scores come before normalization and weights.
	Raw      []PluginScore `attr:"raw,pair" json:"raw,omitempty"`
	Evidence []Evidence    `attr:"evidence" json:"evidence,omitempty"`
}

// Ranking is a table of nodes from rank 1 on.
type Ranking struct {
	Plugins []string `json:"plugins"`
	Rows    []Row    `json:"rows"`
}

// TiesByName says whether equals among so many nodes or domains are in the order of their names. Among more,
// reading every name would cost as much as all the rest of a record.
func TiesByName(all int) bool { return all <= 64 }

// SortRows puts some of the rows of so many scored nodes in the order of their ranks.
func SortRows(rows []Row, scored int) {
	slices.SortFunc(rows, func(a, b Row) int {
		if a.Total != b.Total || !TiesByName(scored) {
			return cmp.Compare(b.Total, a.Total)
		}
		return cmp.Compare(a.Node, b.Node)
	})
}

// Row has one weighted score for each of its table's plugins.
type Row struct {
	Node   string  `json:"node"`
	Total  int64   `json:"total"`
	Scores []int64 `json:"scores"`
}

// Ranked returns the longest ranking that the cycle has.
func (c *Cycle) Ranked() []RankedNode {
	if c.Ranking == nil || len(c.Ranking.Rows) < len(c.Top) {
		return c.Top
	}
	nodes := make([]RankedNode, len(c.Ranking.Rows))
	for i, row := range c.Ranking.Rows {
		nodes[i] = c.Ranking.Node(row)
	}
	return nodes
}

// Node names the scores of a row.
func (r *Ranking) Node(row Row) RankedNode {
	node := RankedNode{Node: row.Node, Score: row.Total, Plugins: make([]PluginScore, len(r.Plugins))}
	for i, plugin := range r.Plugins {
		node.Plugins[i] = PluginScore{Plugin: plugin, Value: row.Scores[i]}
	}
	return node
}

// Batch says where a cached ranking came from.
type Batch struct {
	// OriginUID is the pod whose cycle made the ranking. It is empty if that cycle was not traced.
	OriginUID string `attr:"origin_uid" json:"originUID,omitempty"`
	// Rescored is the one node that was scored again in this cycle.
	Rescored string `attr:"rescored_node" json:"rescoredNode,omitempty"`
}
