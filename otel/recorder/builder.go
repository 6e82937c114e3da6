package recorder

import (
	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// builder fills in a cycle's record from what was captured. It lives for one call of Decided.
type builder struct {
	cycle     *schema.Cycle
	limits    limits
	search    *search
	inspector *evidence.Inspector
	// snapshot has the rooms of all nodes, kept between cycles. A trial adds pods that it does not know of.
	snapshot *headroom.Rooms
	trial    bool
	// focus is a node to describe wherever it stands.
	focus string
	// choiceOnly leaves out the ranking and all evidence.
	choiceOnly bool

	// table backs the ranking at level full.
	table *schema.TableMemory
	// counted is nil until it is needed.
	counted *headroom.Rooms
}

// build takes the empty node if there is none, and the call that stopped the attempt if one did.
func (b *builder) build(node string, scoring bool, failure schema.Outcome) {
	c := b.cycle
	b.search.finish()
	c.SelectedNode = node
	c.Nodes = b.search.counts()
	c.Narrowings = b.search.narrowings
	b.inspector.Allow(b.limits.work(c.Nodes.Evaluated))
	defer func() { c.StoppedShort = b.inspector.Work.Exhausted }()

	if failure.FailedPhase == schema.PreFilter {
		c.Evidence = b.inspector.Blamed(schema.PreFilter, failure.FailedPlugin)
	}
	if !b.search.started {
		return
	}
	switch {
	case node != "" && c.Observed != nil:
		b.focus = node
		b.recordObservedChoice(scoring)
	case node != "":
		b.recordChoice(scoring)
	}
	if b.choiceOnly {
		c.LevelReduced = schema.ReducedBySampler
		return
	}
	noneFits := node == "" && failure.FailedPhase == "" && (c.Observed == nil || c.Nodes.Feasible == 0)
	// The facts about the pod and the cluster take nothing from those about the nodes.
	left := b.inspector.Work.Left
	b.inspector.Work.Left = left / 4
	c.Evidence = b.inspector.Overall(b.scoredWinner())
	b.inspector.Work.Left = left
	verdicts := b.search.verdicts()
	b.recordRejections(verdicts, noneFits)
	if node != "" || noneFits {
		b.recordHeadroom(verdicts)
	}
}

func (b *builder) detailed() bool { return b.cycle.Level.AtLeast(schema.Detail) }

// mainPlugin is the one that a failed cycle is best known by.
func mainPlugin(c *schema.Cycle) string {
	switch {
	case c.FailedPlugin != "":
		return c.FailedPlugin
	case len(c.Underlying) > 0:
		return c.Underlying[0].Plugin
	case len(c.Causes) > 0:
		return c.Causes[0].Plugin
	case len(c.Narrowings) > 0 && c.Nodes.Evaluated == 0:
		return c.Narrowings[0].Plugin
	}
	return ""
}
