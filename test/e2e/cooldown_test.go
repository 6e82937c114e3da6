package e2e

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

const cooldownKey = "volcano.sh/cooldown-time"

func withCooldown(args string) cluster.SchedulerOptions {
	return cluster.SchedulerOptions{Config: `profiles:
- plugins: {multiPoint: {enabled: [{name: CooldownPreemption}], disabled: [{name: DefaultPreemption}]}}
  pluginConfig: [{name: CooldownPreemption, args: {` + args + "}}]"}
}

func TestCooldownSparesUntilItEnds(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	e.startWith(withCooldown(""))
	victim := e.run(pod("young", "cpu=1").Label(cooldownKey, "600s"), "a", 592*time.Second)
	until := victim.Status.Conditions[0].LastTransitionTime.Add(10 * time.Minute)
	p := e.add(pod("urgent", "cpu=1").Priority(100))

	c := e.pending(p)
	equal(t, "spared", c.Preemption.Cooldowns, []schema.Cooldown{{Pod: "default/young", Node: "a", Until: until}})
	contains(t, e.recorded("urgent", "--attempt", "1"), "preemption spared default/young, in cooldown until", "spared default/young on a until")

	e.placed(p)
	if evicted := e.eviction(victim).Start; evicted.Before(until) {
		t.Errorf("the victim was evicted at %s, before %s", evicted, until)
	}
	equal(t, "what woke the preemptor", e.attempt(p, 2).Queue.WokenBy, "ForceActivate")
}

func TestCooldownProtectsOnlyWithinItsRules(t *testing.T) {
	for _, test := range []struct {
		name, value string
		priority    int32
		options     cluster.SchedulerOptions
		says        string
	}{
		{"not enabled", "1h", 100, cluster.SchedulerOptions{}, "it preempts default/young"},
		{"over the cap", "1h", 100, withCooldown("maxCooldown: 30s"), "it preempts default/young"},
		{"system-critical preemptor", "1h", 2_000_000_000, withCooldown(""), "it preempts default/young"},
		{"invalid", "soon", 100, withCooldown(""), `did not spare default/young on a: volcano.sh/cooldown-time="soon" is not a duration`},
		{"negative", "-5m", 100, withCooldown(""), "did not spare default/young"},
	} {
		t.Run(test.name, func(t *testing.T) {
			e := newEnv(t)
			e.addNodes(node("a", "cpu=1"))
			e.run(pod("young", "cpu=1").Annotation(cooldownKey, test.value), "a", time.Minute)
			e.startWith(test.options)
			p := e.add(pod("urgent", "cpu=1").Priority(test.priority))
			equal(t, "outcome", e.pending(p).Preemption.Outcome, schema.PreemptionNominated)
			contains(t, e.recorded("urgent", "--attempt", "1"), test.says)
		})
	}
}

func TestCooldownTurnsPreemptionToAnotherNode(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"), node("b", "cpu=1"))
	young := e.run(pod("young", "cpu=1").Annotation("volcano.sh/preempt-stable-time", "24h"), "a", time.Minute)
	e.run(pod("old", "cpu=1").Priority(50), "b", time.Hour)
	e.startWith(withCooldown("minCandidateNodesAbsolute: 10"))
	preemption := e.pending(e.add(pod("urgent", "cpu=1").Priority(100))).Preemption
	equal(t, "node", preemption.Node, "b")
	equal(t, "spared", preemption.Cooldowns, []schema.Cooldown{{Pod: "default/young", Node: "a", Capped: true, Until: young.Status.Conditions[0].LastTransitionTime.Add(10 * time.Minute)}})
}

func TestCooldownHoldsAgainstAGang(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(2, "cpu=2")
	options := withCooldown("")
	options.Args = withGangs().Args
	e.addGang(2, 100)
	e.startWith(options)
	victim := e.run(pod("young", "cpu=2").Label(cooldownKey, "8s"), "n000", 0)
	members := e.addMembers(0, 2, "2", 100)

	spared := ""
	for _, member := range members {
		e.placed(member)
		spared += e.attempt(member, 1).Summary
	}
	contains(t, spared, "preemption spared default/young")
	if evicted, until := e.eviction(victim).Start, victim.Status.Conditions[0].LastTransitionTime.Add(8*time.Second); evicted.Before(until) {
		t.Errorf("the victim was evicted at %s, before %s", evicted, until)
	}
	_, err := e.pods.Get(e.ctx, victim.Name, metav1.GetOptions{})
	contains(t, fmt.Sprint(err), "not found")
}
