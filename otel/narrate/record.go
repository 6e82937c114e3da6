package narrate

import (
	"slices"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Finish does what the recorder leaves to whoever takes a record: it puts the long lists in order, and
// writes the summary.
func Finish(r schema.Record) {
	switch {
	case r.Cycle != nil:
		sortLists(r.Cycle)
		r.Cycle.Summary = Cycle(r.Cycle)
	case r.Binding != nil && r.Binding.Result != schema.Success:
		r.Binding.Summary = Binding(r.Binding, r.Reserved.Node)
	case r.Hold != nil:
		r.Hold.Summary = Hold(r.Hold)
	case r.Eviction != nil:
		r.Eviction.Summary = Eviction(r.Eviction)
	}
}

func sortLists(c *schema.Cycle) {
	if c.Ranking != nil {
		// The rows that Top repeats are in their place.
		schema.SortRows(c.Ranking.Rows[min(len(c.Top), len(c.Ranking.Rows)):], c.Nodes.Scored)
	}
	for _, group := range c.AllRejected {
		slices.Sort(group.Nodes)
	}
}
