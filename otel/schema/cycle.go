package schema

// Path is how the node was chosen.
type Path string

// The paths.
const (
	Scored        Path = "scored"
	OnlyFeasible  Path = "only_feasible"
	FirstFeasible Path = "first_feasible"
	Nominated     Path = "nominated"
	Batched       Path = "batched"
)

// Provenance says how a record came about. It is empty for one that the cluster's own scheduler recorded.
type Provenance string

// Replayed is what a scheduler would do, on a copy of the cluster. None of it happened.
const Replayed Provenance = "replayed"

// Observed is a real outcome of another scheduler, explained by a run on the cluster as it was just before.
const Observed Provenance = "observed"

// Tie is Decision.DecidedBy when the best totals are equal.
const Tie = "tie"

// ReducedByFault is Cycle.LevelReduced after a panic in tracing. Any part of the record may be missing.
const ReducedByFault = "a fault in tracing cut this record short"

// ReducedByBudget is Cycle.LevelReduced for a pod that has failed so often that its failures are brief and paced.
const ReducedByBudget = "the pod's trace is near its size budget"

// ReducedBySampler is Cycle.LevelReduced for a pod that is traced only because it failed after a node was chosen.
const ReducedBySampler = "the pod was not sampled when its node was chosen, so it has no ranking"

// Cycle is one attempt to schedule a pod.
type Cycle struct {
	Span
	Summary      string `attr:"scheduler.summary" json:"summary"`
	Outcome      `attr:""`
	SelectedNode string `attr:"scheduler.selected_node" json:"selectedNode,omitempty"`
	// MainPlugin is the one that a failure is best known by.
	MainPlugin string     `attr:"scheduler.main_plugin" json:"mainPlugin,omitempty"`
	Source     Provenance `attr:"scheduler.source" json:"source,omitempty"`
	Profile    string     `attr:"scheduler.profile" json:"profile"`
	Attempt    int        `attr:"scheduler.attempt" json:"attempt"`
	Level      Level      `attr:"scheduler.level" json:"level"`
	// LevelReduced says why Level is lower than was asked for.
	LevelReduced string `attr:"scheduler.level_reduced" json:"levelReduced,omitempty"`
	// SameAs is set on a slim repeat: the attempt that has the evidence, EvidenceAge earlier.
	SameAs      int    `attr:"scheduler.same_as_attempt" json:"sameAsAttempt,omitempty"`
	EvidenceAge Millis `attr:"scheduler.evidence_age_ms" json:"evidenceAgeMs,omitempty"`
	// AttemptsSkipped counts the attempts since the last recorded one that were over the pod's budget.
	AttemptsSkipped int `attr:"scheduler.attempts_skipped" json:"attemptsSkipped,omitempty"`
	Owner           `attr:""`
	Queue           Queue      `attr:"scheduler.,optional" json:"queue"`
	Path            Path       `attr:"scheduler.path" json:"path,omitempty"`
	Nodes           NodeCounts `attr:"scheduler.nodes." json:"nodes"`

	Decision    *Decision    `attr:"scheduler." json:"decision,omitempty"`
	Top         []RankedNode `attr:"scheduler.top.#." json:"top,omitempty"`
	ScoredNodes []ScoredNode `event:"scoredNode" json:"scoredNodes,omitempty"`
	Observed    *Observation `attr:"scheduler.observed." json:"observed,omitempty"`
	Batch       *Batch       `attr:"scheduler.batch." json:"batch,omitempty"`

	Narrowings    []Narrowing `event:"narrowed" json:"narrowings,omitempty"`
	Rejections    []Rejection `event:"rejection" json:"rejections,omitempty"`
	RejectionsCut int         `attr:"scheduler.rejections_cut" json:"rejectionsCut,omitempty"`
	// Causes and RejectedNodes are the nearest to fitting first.
	Causes        []Cause        `event:"cause" json:"causes,omitempty"`
	CausesCut     int            `attr:"scheduler.causes_cut" json:"causesCut,omitempty"`
	RejectedNodes []RejectedNode `event:"rejectedNode" json:"rejectedNodes,omitempty"`
	// Underlying are the causes that lie in no one node, of the plugins that reject the nearest.
	Underlying []Evidence `attr:"scheduler.underlying" json:"underlying,omitempty"`
	// StoppedShort says that the budget of work ran out, and NearestUncertain that it did in the search for the
	// nearest nodes.
	StoppedShort     bool `attr:"scheduler.stopped_short" json:"stoppedShort,omitempty"`
	NearestUncertain bool `attr:"scheduler.nearest_uncertain" json:"nearestUncertain,omitempty"`
	// TimedOutPlugin reached a replay's time limit on some nodes, which count as rejected though the pod may fit them.
	TimedOutPlugin string `attr:"scheduler.timed_out_plugin" json:"timedOutPlugin,omitempty"`
	// Evidence is about the pod or the whole cluster, not one node.
	Evidence []Evidence `attr:"scheduler.evidence" json:"evidence,omitempty"`

	Preemption *Preemption `attr:"scheduler.preemption." json:"preemption,omitempty"`
	Group      *Group      `attr:"scheduler.group." json:"group,omitempty"`
	Headroom   *Headroom   `attr:"scheduler.headroom." json:"headroom,omitempty"`
	Events     []Event     `event:"event" json:"events,omitempty"`

	// NamesCut counts the nodes that Ranking and AllRejected leave out for lack of room.
	NamesCut int `attr:"scheduler.names_cut" json:"namesCut,omitempty"`

	// These are child spans.
	Phases      []Phase         `json:"phases,omitempty"`
	Ranking     *Ranking        `json:"ranking,omitempty"`
	AllRejected []RejectedGroup `json:"allRejected,omitempty"`
	Binding     *Binding        `json:"binding,omitempty"`

	// Incomplete is set by the decoder when spans of this cycle are missing or damaged.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Queue is where the pod waited since its last attempt, or since the scheduler first saw it.
type Queue struct {
	Wait    Millis `attr:"queue_wait_ms,always" json:"waitMs"`
	Parked  Millis `attr:"parked_ms" json:"parkedMs"`
	Backoff Millis `attr:"backoff_ms" json:"backoffMs"`
	Active  Millis `attr:"active_ms" json:"activeMs"`
	// WokenBy is upstream's label of a cluster event.
	WokenBy string `attr:"woken_by" json:"wokenBy,omitempty"`
}

// WokenByFlush is Queue.WokenBy when the periodic flush, and no cluster event, ended the wait.
const WokenByFlush = "UnschedulableTimeout"

// NodeCounts follows the nodes through a cycle.
type NodeCounts struct {
	Total int `attr:"total,always" json:"total"`
	// Excluded were ruled out by PreFilter.
	Excluded  int `attr:"excluded" json:"excluded"`
	Evaluated int `attr:"evaluated,always" json:"evaluated"`
	Feasible  int `attr:"feasible,always" json:"feasible"`
	Scored    int `attr:"scored,always" json:"scored"`
}

// Unvisited counts the nodes that the search did not reach.
func (n NodeCounts) Unvisited() int { return max(0, n.Total-n.Excluded-n.Evaluated) }

// Group is the outcome of the PodGroup cycle that this attempt was part of.
type Group struct {
	Result  Result `attr:"result" json:"result"`
	Message string `attr:"message" json:"message,omitempty"`
	Members int    `attr:"members" json:"members"`
	// TrialNode is where the pod fitted in a trial that came to nothing.
	TrialNode string `attr:"trial_node" json:"trialNode,omitempty"`
	// NotTried says that the group's outcome was known before this pod's turn.
	NotTried bool `attr:"not_tried" json:"notTried,omitempty"`
}

// Headroom is at most how many pods of this size the nodes had room for, before this one was placed.
type Headroom struct {
	Replicas int64 `attr:"replicas,always" json:"replicas"`
	ByGrade  int64 `attr:"by_grade,always" json:"byGrade"`
	// Basis states what the counts leave out.
	Basis string `attr:"basis" json:"basis"`
	// Nodes were counted. LeftOut are known to be ruled out for another cause than resources.
	Nodes   int     `attr:"nodes,always" json:"nodes"`
	LeftOut int     `attr:"nodes_left_out" json:"nodesLeftOut,omitempty"`
	Grades  []Grade `attr:"grades" json:"grades,omitempty"`
	// These are recorded when no node has room. Totals has the resources that nodes were short of.
	Shortage Shortage    `attr:"shortage" json:"shortage,omitempty"`
	Totals   []FreeTotal `attr:"totals" json:"totals,omitempty"`
}

// Shortage is why no node has room.
type Shortage string

// The shortages.
const (
	// TooLarge means that no counted node would do, even if it were empty.
	TooLarge Shortage = "too_large"
	// Fragmented means that enough is free in all, but in pieces.
	Fragmented Shortage = "fragmented"
	Exhausted  Shortage = "exhausted"
)

// Grade counts the nodes whose free CPU and memory both reach its bounds, and no higher grade's.
type Grade struct {
	Grade  int      `json:"grade"`
	CPU    Quantity `json:"cpu"`
	Memory Quantity `json:"memory"`
	Nodes  int      `json:"nodes"`
}

// FreeTotal sets a request against the sum of what is free on the counted nodes.
type FreeTotal struct {
	Resource string   `json:"resource"`
	Asked    Quantity `json:"asked"`
	Free     Quantity `json:"free"`
}
