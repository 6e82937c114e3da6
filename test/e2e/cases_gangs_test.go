package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func withGangs() cluster.SchedulerOptions {
	return cluster.SchedulerOptions{Args: []string{groupGates()}}
}

func needGroupCycles(t *testing.T) {
	t.Helper()
	if minor == 35 {
		t.Skip("1.35 schedules the members of a gang one by one")
	}
}

func TestCaseGangWithAMemberMissing(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(2, "cpu=4")
	group := e.addGang(4, 0)
	e.startWith(withGangs())
	members := e.addMembers(0, 3, "1", 0)
	for _, member := range members {
		equal(t, "group", e.hold(member, "GangScheduling").PodGroup, group)
	}
	contains(t, e.recorded("member-0"), "Held by GangScheduling: waiting for minCount pods")

	for _, member := range append(members, e.addMembers(3, 1, "1", 0)...) {
		c := e.placed(member)
		if equal(t, "rank 1", c.Top[0].Node, c.SelectedNode); minor > 35 {
			equal(t, "the group's outcome", c.Group.Result, schema.Success)
		}
	}
	found := must(e.backend.Search(e.ctx, 100, tracestore.Match{Key: "scheduler.pod_group", Value: group}, tracestore.Match{Key: schema.PodNameKey, Value: "member-0"}))(t)
	contains(t, fmt.Sprint(found), idOf(members[0]).String())
}

func TestCaseTrialsAreNoDecisions(t *testing.T) {
	e := newEnv(t)
	needGroupCycles(t)
	e.addLikeNodes(2, "cpu=2")
	e.addGang(4, 0)
	members := e.addMembers(0, 4, "2", 0)
	e.startWith(withGangs())

	trials, rejected := 0, 0
	for _, member := range members {
		c := e.cycleWhen(member, func(c *schema.Cycle) bool { return c.Group.Members == 4 })
		equal(t, "outcome", []schema.Result{c.Result, c.Group.Result}, []schema.Result{schema.Unschedulable, schema.Unschedulable})
		if c.SelectedNode != "" || c.Top != nil || c.Path != "" || c.Binding != nil {
			t.Errorf("a trial reads as a decision: %+v", c)
		}
		if c.Group.TrialNode != "" {
			trials++
			contains(t, e.recorded(member.GetName()), "in a trial, but pod group gang was not placed")
		} else if len(c.Rejections) > 0 {
			rejected++
			contains(t, c.Summary, "trial pod default/member-")
		}
	}
	if trials != 2 || rejected == 0 {
		t.Errorf("%d members fitted in a trial, and %d were rejected", trials, rejected)
	}
}

func TestCaseGangPreempts(t *testing.T) {
	e := newEnv(t)
	needGroupCycles(t)
	e.addLikeNodes(2, "cpu=2")
	victim := e.run(pod("low", "cpu=2"), "n000", time.Hour)
	e.addGang(2, 100)
	members := e.addMembers(0, 2, "2", 100)
	e.startWith(withGangs())

	eviction, linked := e.eviction(victim), false
	equal(t, "result", eviction.Result, schema.Evicted)
	for _, member := range members {
		e.placed(member)
		linked = linked || slices.Contains(eviction.Links, schema.Link{TraceID: idOf(member), SpanID: e.attempt(member, 1).ID})
	}
	if !linked {
		t.Errorf("the victim links to %v, which is no member's first attempt", eviction.Links)
	}
	contains(t, e.attempt(members[0], 1).Summary+e.attempt(members[1], 1).Summary, "it preempts default/low")
}

func TestCaseGroupDoesNotExist(t *testing.T) {
	e := newEnv(t)
	e.startWith(withGangs())
	trace := e.traceWhen(e.addMembers(0, 1, "1", 0)[0], func(t *schema.Trace) bool { return len(t.Holds) > 0 })
	contains(t, trace.Holds[0].Summary, "waiting for")
}
