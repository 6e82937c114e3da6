package recorder

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/best"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// How many victims are named: of the chosen candidate, and of each other.
	chosenVictims = 32
	otherVictims  = 5
	maxCooldowns  = 10
	maxUnhelpful  = 8

	onlyCandidate = "the only candidate"
	arbitraryRule = "an arbitrary pick among equals"
)

// upstreamRules are those of pickOneNodeForPreemption, in its order.
var upstreamRules = []string{
	"fewest disruption budget violations",
	"lowest priority of the highest victim",
	"lowest sum of victim priorities",
	"fewest victims",
	"latest start of the highest-priority victims",
}

// preemption captures what PostFilter did. The members of a PodGroup each get a copy of the group's.
type preemption struct {
	listedCandidates int
	ofGroup          bool

	record schema.Preemption
	// plugin is the last PostFilter plugin that ran, and status its answer.
	ran    bool
	plugin string
	status *fwk.Status

	// began says that a plugin which preempts was reached.
	began, refused, searched bool
	rounds                   []round
}

func (p *preemption) postFilterRan(plugin string, status *fwk.Status) {
	p.plugin = plugin
	p.ran = true
	p.status = status
}

type round struct {
	rule      string
	survivors []string
}

// PreemptionRefused implements hook.Observer.
func (p *preemption) PreemptionRefused() {
	p.began = true
	p.refused = true
}

// PreemptionWaits implements hook.Observer.
func (p *preemption) PreemptionWaits(victim *v1.Pod) {
	p.record.WaitsFor = evidence.Name(victim)
}

// PreemptionSearches implements hook.Observer.
func (p *preemption) PreemptionSearches(potential, all int) {
	p.began = true
	p.record.Unresolvable = all - potential
}

// PreemptionSearched implements hook.Observer.
func (p *preemption) PreemptionSearched(unhelpful hook.NodeStatuses) {
	p.began = true
	p.searched = true
	if unhelpful == nil {
		return
	}
	var counts []schema.ReasonCount
	unhelpful.ForEachExplicitNode(func(_ string, status *fwk.Status) {
		for _, reason := range status.Reasons() {
			find := func(c schema.ReasonCount) bool { return c.Reason == reason }
			if len(counts) >= maxUnhelpful && !slices.ContainsFunc(counts, find) {
				reason = otherReasons
			}
			at := slices.IndexFunc(counts, find)
			if at < 0 {
				at = len(counts)
				counts = append(counts, schema.ReasonCount{Reason: reason})
			}
			counts[at].Nodes++
		}
	})
	for i := range counts {
		counts[i].Reason = scrub(counts[i].Reason)
	}
	slices.SortFunc(counts, func(a, b schema.ReasonCount) int { return cmp.Or(b.Nodes-a.Nodes, cmp.Compare(a.Reason, b.Reason)) })
	p.record.Unhelpful = counts
}

// PreemptionRound implements hook.Observer.
func (p *preemption) PreemptionRound(rule int, ownRules bool, survivors []string) {
	name := ""
	if ownRules || rule >= len(upstreamRules) {
		name = fmt.Sprintf("the plugin's rule %d", rule+1)
	} else {
		name = upstreamRules[rule]
	}
	p.rounds = append(p.rounds, round{rule: name, survivors: survivors})
}

// contender is a candidate with the number of rounds that it survived.
type contender struct {
	hook.Candidate
	rounds int
}

// chose ranks the candidates by how long they lasted.
func (p *preemption) chose(chosen hook.Candidate, candidates []hook.Candidate) {
	ruleAfter := func(rounds int) string {
		if rounds < len(p.rounds) {
			return p.rounds[rounds].rule
		}
		return arbitraryRule
	}
	others := best.List[contender]{Limit: p.listedCandidates - 1, Compare: func(a, b contender) int {
		if a.rounds != b.rounds {
			return b.rounds - a.rounds
		}
		return cmp.Compare(a.Name(), b.Name())
	}}
	survived, runnerUp := p.survived(), -1
	for _, candidate := range candidates {
		if candidate.Name() != chosen.Name() {
			rounds := survived[candidate.Name()]
			runnerUp = max(runnerUp, rounds)
			others.Offer(contender{candidate, rounds})
		}
	}
	p.record.CandidatesFound = len(candidates)
	p.record.Rule = onlyCandidate
	if runnerUp >= 0 {
		p.record.Rule = ruleAfter(runnerUp)
	}
	p.record.Candidates = []schema.Candidate{describeCandidate(chosen, "", chosenVictims)}
	for _, other := range others.Items {
		p.record.Candidates = append(p.record.Candidates, describeCandidate(other, ruleAfter(other.rounds), otherVictims))
	}
	p.rounds = nil
}

func (p *preemption) survived() map[string]int {
	survived := map[string]int{}
	for i, r := range p.rounds {
		// A round that eliminates nobody is common, and a later one overwrites it anyway.
		if i+1 == len(p.rounds) || len(p.rounds[i+1].survivors) < len(r.survivors) {
			for _, node := range r.survivors {
				survived[node] = i + 1
			}
		}
	}
	return survived
}

func describeCandidate(candidate hook.Candidate, lostOn string, limit int) schema.Candidate {
	victims := candidate.Victims()
	record := schema.Candidate{Node: candidate.Name(), LostOn: lostOn, BudgetViolations: victims.NumPDBViolations, VictimCount: len(victims.Pods)}
	record.Victims = describeVictims(victims.Pods, limit)
	return record
}

func describeVictims(pods []*v1.Pod, limit int) (victims []schema.Victim) {
	for _, pod := range pods[:min(limit, len(pods))] {
		victims = append(victims, schema.Victim{Pod: evidence.Name(pod), UID: string(pod.UID), Priority: corev1helpers.PodPriority(pod)})
	}
	return victims
}

// Cooldown implements hook.Observer.
func (p *preemption) Cooldown(c hook.Cooldown) {
	record := &p.record
	soonest := best.List[schema.Cooldown]{Limit: maxCooldowns, Items: record.Cooldowns, Compare: func(a, b schema.Cooldown) int {
		return cmp.Or(cmp.Compare(min(len(a.Invalid), 1), min(len(b.Invalid), 1)), a.Until.Compare(b.Until), cmp.Compare(a.Pod, b.Pod))
	}}
	soonest.Offer(schema.Cooldown{Pod: evidence.Name(c.Pod), Node: c.Pod.Spec.NodeName, Until: c.Until, Capped: c.Capped, Invalid: schema.Clip(c.Invalid, 200)})
	record.Cooldowns = soonest.Items
	record.CooldownsFound++
}

// finish returns nil for a failure that is no matter for preemption.
func (p *preemption) finish(c *schema.Cycle, nomination *fwk.NominatingInfo, pod *v1.Pod) *schema.Preemption {
	if !p.ran && (c.Result != schema.Unschedulable || c.Nodes.Total == 0 || c.Nodes.Feasible > 0 || c.Group != nil) {
		return nil
	}
	record := p.record
	if p.ofGroup && len(record.Candidates) > 0 {
		// Its victims are anywhere in the cluster.
		record.Candidates = slices.Clone(record.Candidates)
		record.Candidates[0].Node = ""
		record.Rule = ""
	}
	record.Message = scrub(p.status.Message())
	if nomination.Mode() == fwk.ModeOverride {
		record.Node = nomination.NominatedNodeName
	} else {
		record.Node = pod.Status.NominatedNodeName
	}
	switch {
	case !p.ran:
		record.Outcome = schema.PreemptionNotTried
		record.Message = "no PostFilter plugin is enabled"
	case resultOf(p.status) == schema.Error && !p.began && !p.ofGroup:
		record.Outcome = schema.PreemptionNotTried
		record.Message = p.plugin + " ended PostFilter: " + record.Message
		if c.FailedPhase == schema.PreFilter {
			record.Message = "the pod was rejected before any node was looked at"
		}
	case resultOf(p.status) == schema.Error:
		record.Outcome = schema.PreemptionFailed
	case record.WaitsFor != "":
		record.Outcome = schema.PreemptionWaiting
	case p.refused:
		record.Outcome = schema.PreemptionNotEligible
	case p.status.IsSuccess() && (record.CandidatesFound > 0 || nomination.Mode() == fwk.ModeOverride && record.Node != ""):
		record.Outcome = schema.PreemptionNominated
	case p.searched:
		record.Outcome = schema.PreemptionNotHelpful
	default:
		record.Outcome = schema.PreemptionNotTried
	}
	return &record
}
