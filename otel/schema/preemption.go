package schema

import "time"

// PreemptionOutcome is what came of preemption in one attempt.
type PreemptionOutcome string

// The outcomes.
const (
	PreemptionNominated PreemptionOutcome = "Nominated"
	// PreemptionWaiting means that the victims of an earlier attempt are still terminating.
	PreemptionWaiting     PreemptionOutcome = "Waiting"
	PreemptionNotEligible PreemptionOutcome = "NotEligible"
	PreemptionNotHelpful  PreemptionOutcome = "NotHelpful"
	// PreemptionNotTried means that no PostFilter plugin that preempts was run.
	PreemptionNotTried PreemptionOutcome = "NotTried"
	PreemptionFailed   PreemptionOutcome = "Failed"
)

// Preemption is the search for pods to evict, after no node fitted.
type Preemption struct {
	Outcome PreemptionOutcome `attr:"outcome" json:"outcome"`
	Message string            `attr:"message" json:"message,omitempty"`
	Node    string            `attr:"nominated_node" json:"nominatedNode,omitempty"`
	// WaitsFor is a terminating victim, as namespace/name.
	WaitsFor string `attr:"waits_for" json:"waitsFor,omitempty"`
	// Unresolvable counts the nodes that were rejected for a cause that no eviction cures.
	Unresolvable int `attr:"unresolvable_nodes" json:"unresolvableNodes,omitempty"`
	// Unhelpful counts, by reason, the nodes where evicting all that may be evicted is not enough.
	Unhelpful       []ReasonCount `attr:"unhelpful,pair" json:"unhelpful,omitempty"`
	CandidatesFound int           `attr:"candidates" json:"candidatesFound,omitempty"`
	// Rule chose the first of Candidates.
	Rule       string      `attr:"rule" json:"rule,omitempty"`
	Candidates []Candidate `event:"preemptionCandidate" json:"candidates,omitempty"`
	// Cooldowns are the first of CooldownsFound, soonest first.
	Cooldowns      []Cooldown `attr:"cooldowns" json:"cooldowns,omitempty"`
	CooldownsFound int        `attr:"cooldowns_found" json:"cooldownsFound,omitempty"`
}

// ReasonCount counts nodes.
type ReasonCount struct {
	Reason string `json:"reason"`
	Nodes  int    `json:"nodes"`
}

// Candidate is a node that would fit the pod without its victims. A PodGroup has one, with no node.
type Candidate struct {
	Node string `attr:"node" json:"node,omitempty"`
	// LostOn is the rule that eliminated the candidate.
	LostOn           string   `attr:"lost_on" json:"lostOn,omitempty"`
	BudgetViolations int64    `attr:"budget_violations,always" json:"budgetViolations"`
	VictimCount      int      `attr:"victim_count" json:"victimCount"`
	Victims          []Victim `attr:"victims" json:"victims,omitempty"`
}

// Victim is a pod, as namespace/name, that would be evicted.
type Victim struct {
	Pod      string `json:"pod"`
	UID      string `json:"uid"`
	Priority int32  `json:"priority"`
}

// Cooldown is a pod that was spared until a time, or one whose invalid cooldown spared nothing.
type Cooldown struct {
	Pod   string    `json:"pod"`
	Node  string    `json:"node"`
	Until time.Time `json:"until,omitzero"`
	// Capped says that the pod asked for longer than the plugin allows.
	Capped  bool   `json:"capped,omitempty"`
	Invalid string `json:"invalid,omitempty"`
}

// EvictionResult is what became of a victim.
type EvictionResult string

// The results.
const (
	Evicted EvictionResult = "Evicted"
	// EvictionCancelled means that the victim was not bound yet, and went back to the queue.
	EvictionCancelled    EvictionResult = "BindingCancelled"
	EvictionAlreadyGone  EvictionResult = "AlreadyGone"
	EvictionFailed       EvictionResult = "Failed"
	EvictionNotAttempted EvictionResult = "NotAttempted"
)

// Eviction is preemption as the victim's own trace tells it. It links to the preemptor's cycle.
type Eviction struct {
	Span
	Owner   `attr:""`
	Summary string         `attr:"scheduler.summary" json:"summary"`
	Source  Provenance     `attr:"scheduler.source" json:"source,omitempty"`
	Result  EvictionResult `attr:"scheduler.eviction.result" json:"result"`
	Message string         `attr:"scheduler.message" json:"message,omitempty"`
	Node    string         `attr:"scheduler.eviction.node" json:"node"`
	// Priority is the victim's.
	Priority  int32     `attr:"scheduler.eviction.priority,always" json:"priority"`
	Preemptor Preemptor `attr:"scheduler.preemptor." json:"preemptor"`
	// Evidence is what kept the preemptor off the node.
	Evidence []Evidence `attr:"scheduler.evidence" json:"evidence,omitempty"`
	Events   []Event    `event:"event" json:"events,omitempty"`
}

// Preemptor is the pod or PodGroup that took a victim's room.
type Preemptor struct {
	Kind string `attr:"kind" json:"kind"`
	// Name is namespace/name.
	Name     string `attr:"name" json:"name"`
	UID      string `attr:"uid" json:"uid"`
	Priority int32  `attr:"priority,always" json:"priority"`
}
