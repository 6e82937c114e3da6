package e2e

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func (e *env) eviction(victim *v1.Pod) schema.Eviction {
	e.Helper()
	return e.traceWhen(victim, func(t *schema.Trace) bool { return len(t.Evictions) > 0 }).Evictions[0]
}

func TestCaseWhyThatVictim(t *testing.T) {
	for _, async := range []string{"true", "false"} {
		t.Run("async="+async, func(t *testing.T) {
			e := newEnv(t)
			e.addNodes(node("a", "cpu=2"), node("b", "cpu=2"), node("c", "cpu=2"))
			e.apply(exhaustedBudget)
			victim := e.run(pod("low", "cpu=2").Priority(1).Label("guarded", "yes"), "a", time.Hour)
			mid := e.run(pod("mid", "cpu=2").Priority(5).Label("guarded", "yes"), "b", time.Hour)
			e.run(pod("pair-1", "cpu=1").Label("guarded", "yes"), "c", time.Hour)
			e.run(pod("pair-2", "cpu=1").Label("guarded", "yes"), "c", time.Hour)
			e.startWith(cluster.SchedulerOptions{Args: []string{"--feature-gates=SchedulerAsyncPreemption=" + async}})
			p := e.add(pod("urgent", "cpu=2").Priority(100))
			c := e.pending(p)

			const rule = "lowest priority of the highest victim"
			equal(t, "outcome", []string{string(c.Preemption.Outcome), c.Preemption.Node, c.Preemption.Rule}, []string{"Nominated", "a", rule})
			equal(t, "best candidates", c.Preemption.Candidates[:2], []schema.Candidate{
				{Node: "a", BudgetViolations: 1, VictimCount: 1, Victims: []schema.Victim{{Pod: "default/low", UID: string(victim.UID), Priority: 1}}},
				{Node: "b", LostOn: rule, BudgetViolations: 1, VictimCount: 1, Victims: []schema.Victim{{Pod: "default/mid", UID: string(mid.UID), Priority: 5}}},
			})
			equal(t, "the third", c.Preemption.Candidates[2].LostOn, "fewest disruption budget violations")
			equal(t, "node of the next attempt", e.placed(p).SelectedNode, "a")

			eviction, event := e.eviction(victim), e.event(victim, "Preempted")
			equal(t, "result", eviction.Result, schema.Evicted)
			equal(t, "preemptor", eviction.Preemptor, schema.Preemptor{Kind: "pod", Name: "default/urgent", UID: string(p.UID), Priority: 100})
			equal(t, "link", eviction.Links, []schema.Link{{TraceID: idOf(p), SpanID: c.ID}})
			equal(t, "Event", eviction.Events, []schema.Event{{Reason: "Preempted", Text: event.Message}})
			contains(t, e.recorded("urgent", "--attempt", "1"), "a: chosen of 3 candidates by "+rule, "evicts default/low (priority 1), with 1 budget violation")
			contains(t, e.recorded(string(victim.UID)), "Preempted by pod default/urgent (priority 100 over 1) on a")
		})
	}
}

// lingering sets up a preemptor whose victim never finishes terminating.
func (e *env) lingering() *v1.Pod {
	e.Helper()
	e.addNodes(node("a", "cpu=4"))
	victim := e.run(pod("victim", "cpu=2").TerminationGracePeriodSeconds(3600), "a", time.Hour)
	e.start()
	preemptor := e.add(pod("large", "cpu=4").Priority(10))
	e.pending(preemptor)
	e.eviction(victim)
	e.eventually("the nomination", func() bool { return e.get(preemptor).Status.NominatedNodeName == "a" })
	return preemptor
}

func TestCaseNominatedPodHoldsTheRoom(t *testing.T) {
	e := newEnv(t)
	e.lingering()
	c := e.pending(e.add(pod("small", "cpu=1")))

	const fit = "NodeResourcesFit"
	equal(t, "evidence", e.evidenceOf(c, "a").Evidence, []schema.Evidence{
		{Plugin: fit, Shortfall: &schema.Shortfall{Resource: "cpu", Asked: "1", Used: "6", Allocatable: "4", Short: "3"}},
		{Plugin: fit, Holder: &schema.Holder{Pod: "default/large", State: schema.HolderNominated, Resource: "cpu", Amount: "4"}},
		{Plugin: fit, Holder: &schema.Holder{Pod: "default/victim", State: schema.HolderTerminating, Resource: "cpu", Amount: "2"}},
	})
	equal(t, "headroom", c.Headroom.Replicas, 0)
	contains(t, c.Summary, "nominated pod default/large holds 4 cpu")
	contains(t, e.recorded("small"), "terminating pod default/victim holds 2 cpu")
}

func TestCaseNoSecondPreemption(t *testing.T) {
	e := newEnv(t)
	p := e.lingering()
	e.addNodes(node("b", "cpu=4").Unschedulable(true))
	c := e.attempt(p, 2)

	equal(t, "preemption", []string{string(c.Preemption.Outcome), c.Preemption.Node, c.Preemption.WaitsFor}, []string{"Waiting", "a", "default/victim"})
	equal(t, "the nominated node counts once", c.Nodes, schema.NodeCounts{Total: 2, Evaluated: 2})
	contains(t, e.recorded("large"), "it waits on a for victim default/victim to terminate")

	e.remove(pod("victim", "").Obj())
	last := e.placed(p)
	equal(t, "once the victim is gone", last.Path, schema.Nominated)
	contains(t, last.Queue.WokenBy, "PodDelete")
}

func TestCasePreemptionIsNotTried(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	e.add(pod("low", "cpu=1").Node("a"))
	e.startWith(cluster.SchedulerOptions{Config: `profiles: [{schedulerName: default-scheduler}, {schedulerName: gentle, plugins: {postFilter: {disabled: [{name: "*"}]}}}]`})

	polite := e.pending(e.add(pod("polite", "cpu=1").Priority(9).PreemptionPolicy(v1.PreemptNever)))
	equal(t, "outcome", polite.Preemption.Outcome, schema.PreemptionNotEligible)
	contains(t, polite.Summary, "preemption was not tried: not eligible due to preemptionPolicy=Never")
	gentle := e.pending(e.add(pod("gentle", "cpu=1").Priority(9).SchedulerName("gentle")))
	equal(t, "outcome", gentle.Preemption, &schema.Preemption{Outcome: schema.PreemptionNotTried, Message: "no PostFilter plugin is enabled"})
}

func TestCaseEvictionFails(t *testing.T) {
	e := newOwnEnv(t)
	e.addNodes(node("a", "cpu=1"))
	victim := e.run(pod("stubborn", "cpu=1"), "a", time.Hour)
	e.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: keep}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}]}
  validations: [{expression: "false", message: pods stay}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: keep}, spec: {policyName: keep, validationActions: [Deny]}}`)
	e.eventually("the policy", func() bool {
		return e.pods.Delete(e.ctx, victim.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) != nil
	})
	e.start()
	e.add(pod("urgent", "cpu=1").Priority(9))

	eviction := e.eviction(victim)
	equal(t, "result", eviction.Result, schema.EvictionFailed)
	contains(t, eviction.Summary, "but the eviction failed", "pods stay")
}

func TestCaseVictimWaitsAtPermit(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	e.startWith(sabotaged())
	victim := e.add(pod("waiter", "cpu=1").Label("sabotage", "wait"))
	e.attempt(victim, 1)
	e.add(pod("urgent", "cpu=1").Priority(9))
	equal(t, "result", e.eviction(victim).Result, schema.EvictionCancelled)
}
