package recorder_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func rankedNames(nodes []schema.RankedNode) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Node)
	}
	return names
}

func TestWhatEachLevelKeepsOfTheRanking(t *testing.T) {
	for level, want := range map[schema.Level]struct{ top, ranked, explained int }{
		schema.Top:    {3, 3, 0},
		schema.Detail: {6, 6, 6},
		schema.Full:   {10, 20, 6},
	} {
		t.Run(string(level), func(t *testing.T) {
			c := NewWith(t, sandbox.Options{Level: level, Config: Config(t, "profiles: [{plugins: {score: {disabled: [{name: NodeResourcesBalancedAllocation}]}}}]")})
			var emptiestFirst []string
			for i := range 20 {
				name := fmt.Sprintf("n%02d", i*7%20)
				c.Nodes(node(name, "cpu=25 memory=25Gi"))
				c.Pods(pod("on-"+name, fmt.Sprintf("cpu=%d memory=%[1]dGi", i+1)).Node(name))
				emptiestFirst = append(emptiestFirst, name)
			}
			cycle := c.Cycle(pod("web", "cpu=1 memory=1Gi"))
			Equal(t, "sizes", []int{len(cycle.Top), len(cycle.ScoredNodes)}, []int{want.top, want.explained})
			Equal(t, "the ranking", rankedNames(cycle.Ranked()), emptiestFirst[:want.ranked])
			Equal(t, "the summary", cycle.Summary, "Chose n00: NodeResourcesFit decided, by a margin of 4; 20 of 20 nodes fit.")
		})
	}
}

func TestATieIsSaidToBeOne(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("c", "cpu=4"), node("a", "cpu=4"), node("b", "cpu=4"))
	cycle := c.Cycle(pod("web", "cpu=1"))
	names := rankedNames(cycle.Top)
	Equal(t, "rank 1", names[0], cycle.SelectedNode)
	Equal(t, "the others are in order", slices.IsSorted(names[1:]), true)
	Contains(t, cycle.Summary, "an arbitrary pick among 3 tied nodes")
}

func TestWhyThatVictim(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=2"), node("b", "cpu=2"), node("c", "cpu=2"))
	c.Pods(pod("dear", "cpu=2").Priority(5).Node("a"), pod("cheap", "cpu=2").Priority(1).Node("b"), pod("safe", "cpu=2").Priority(20).Node("c"))
	preemption := c.Cycle(pod("urgent", "cpu=2").Priority(9)).Preemption
	const rule = "lowest priority of the highest victim"
	Equal(t, "the choice", []string{preemption.Node, preemption.Rule, preemption.Candidates[0].Victims[0].Pod}, []string{"b", rule, "default/cheap"})
	Equal(t, "the loser", []string{preemption.Candidates[1].Node, preemption.Candidates[1].LostOn}, []string{"a", rule})
	Equal(t, "where it would not help", preemption.Unhelpful, []schema.ReasonCount{{Reason: "No preemption victims found for incoming pod", Nodes: 1}})
}
