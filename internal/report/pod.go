// Package report has the types of the JSON and YAML output. It imports no scheduler.
package report

import (
	"cmp"
	"strconv"
	"time"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// APIVersion names the format of the JSON and YAML output.
const APIVersion = "schedtrace.io/v1alpha1"

// Source is the origin of the data in a report.
type Source string

// The sources. The scheduler.source attribute of a record is a Source too.
const (
	Recorded Source = "recorded"
	Observed Source = Source(schema.Observed)
	Replayed Source = Source(schema.Replayed)
	// StatusOnly in a Pod, and Reported in a Group or a NodeReason, mean that only API objects were read.
	StatusOnly Source = "status"
	Reported   Source = "reported"
)

// Pod is the report on one pod.
type Pod struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Summary    string     `json:"answer"`
	Source     Source     `json:"source"`
	Pod        schema.Pod `json:"pod"`
	// State is nil if the cluster was not queried, or has no data on the pod.
	State *State `json:"state,omitempty"`
	// Cause and CauseKind are those of the pod's Group in other reports. They are set for an unscheduled pod.
	Cause     string     `json:"cause,omitempty"`
	CauseKind CauseKind  `json:"causeKind,omitempty"`
	RootCause *RootCause `json:"rootCause,omitempty"`
	advice.Advice

	// Replay is the replayed attempt. ReplayGate is set instead if a PreEnqueue plugin gates the pod.
	Replay     *schema.Cycle `json:"now,omitempty"`
	ReplayGate *schema.Hold  `json:"heldNow,omitempty"`
	// AsIfNew is true if the pod has a node, and was replayed as if it had just been created.
	AsIfNew bool     `json:"asIfNew,omitempty"`
	Assumed *Assumed `json:"assumed,omitempty"`
	Check   *Check   `json:"check,omitempty"`
	// RecordedSummary is the summary from the trace, if it adds to that of the replay.
	RecordedSummary    string       `json:"recordedAnswer,omitempty"`
	MissingPermissions []Permission `json:"missingRights,omitempty"`

	Claims []Claim `json:"claims,omitempty"`
	// Autoscaler is the last Event of a node autoscaler.
	Autoscaler string     `json:"autoscaler,omitempty"`
	Preemptor  *Preemptor `json:"preemptor,omitempty"`

	TraceID schema.TraceID `json:"traceID,omitzero"`
	Link    string         `json:"link,omitempty"`
	// Attempt is the requested attempt, or the last. If it is deduplicated, Evidence is the attempt that it repeats.
	Attempt  *schema.Cycle `json:"attempt,omitempty"`
	Evidence *schema.Cycle `json:"evidenceAttempt,omitempty"`
	// EvidenceOutdated is true for trace format 1, where a repeat guarantees equal reasons but not equal evidence.
	EvidenceOutdated bool              `json:"evidenceMayBeOutdated,omitempty"`
	Node             *NodeResult       `json:"node,omitempty"`
	Gates            []schema.Hold     `json:"holds,omitempty"`
	Evictions        []schema.Eviction `json:"evictions,omitempty"`
	Timeline         []Entry           `json:"timeline,omitempty"`
	// OtherUIDs are those of other pods that had this name, newest first.
	OtherUIDs []string `json:"otherUIDs,omitempty"`
	Notes     []string `json:"notes,omitempty"`

	// ActiveGate is set if Summary describes a gate. SummarySpan is the span that Link opens.
	ActiveGate  *schema.Hold  `json:"-"`
	SummarySpan schema.SpanID `json:"-"`
}

// MaxListedUIDs is the number of OtherUIDs that text output lists by default.
const MaxListedUIDs = 2

// GetCurrentAttempt returns the attempt that Summary describes, or nil.
func (p *Pod) GetCurrentAttempt() *schema.Cycle {
	if p.Assumed != nil {
		return p.Replay
	}
	return p.Attempt
}

// GetDetailedAttempt returns the attempt that has the ranking and the rejections of the current one, or nil.
func (p *Pod) GetDetailedAttempt() *schema.Cycle {
	if p.Assumed != nil || p.EvidenceOutdated {
		return p.GetCurrentAttempt()
	}
	return cmp.Or(p.Evidence, p.Attempt)
}

// FormatAttempt returns "attempt 3", or "an attempt" if c is from the observer, which cannot number attempts.
func FormatAttempt(c *schema.Cycle) string {
	if c.Attempt == 0 {
		return "an attempt"
	}
	return "attempt " + strconv.Itoa(c.Attempt)
}

// Stage is a pod's position in its lifecycle.
type Stage string

// The stages.
const (
	Gated   Stage = "Gated"
	Pending Stage = "Pending"
	// Bound means that the pod has a node, and has not started.
	Bound   Stage = "Bound"
	Running Stage = "Running"
	// Refused means that the kubelet did not admit the pod.
	Refused     Stage = "Refused"
	Evicted     Stage = "Evicted"
	Preempted   Stage = "Preempted"
	Terminating Stage = "Terminating"
	Succeeded   Stage = "Succeeded"
	Failed      Stage = "Failed"
	Deleted     Stage = "Gone"
)

// State is the current status of a pod in the cluster.
type State struct {
	Stage         Stage     `json:"stage"`
	Node          string    `json:"node,omitempty"`
	SchedulerName string    `json:"schedulerName,omitempty"`
	Created       time.Time `json:"created,omitzero"`
	// Unscheduled is the message of the PodScheduled condition, while that is false.
	Unscheduled string `json:"unscheduled,omitempty"`
	// Text is empty for a pod that is unscheduled, or is healthy on its node. Otherwise it starts the summary.
	Text string `json:"text,omitempty"`
}

// IsUnscheduled reports whether the pod waits for a scheduler. s may be nil.
func (s *State) IsUnscheduled() bool { return s != nil && (s.Stage == Pending || s.Stage == Gated) }

// Claim is a PersistentVolumeClaim or a ResourceClaim of a pod that has not started.
type Claim struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Status is the phase of a PVC, or NotFound. It is empty if unknown.
	Status string `json:"status,omitempty"`
	// LastEvent has the reason and the message of the claim's last Event.
	LastEvent string `json:"lastEvent,omitempty"`
}

// Preemptor is the pod in a victim's Preempted Event. That has only the UID, so Name is empty if the pod is not found.
type Preemptor struct {
	schema.Pod
	Node string `json:"node"`
}

// Entry is one line of a pod's timeline. It stands for Count occurrences, from Time to Last.
type Entry struct {
	Time  time.Time `json:"time"`
	Last  time.Time `json:"last"`
	Count int       `json:"count"`
	// Kind is Held, Wait, Attempt, Binding, Preempted or Event.
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Outcome is Text without attempt numbers and durations. It is empty for the kinds Wait and Event.
	Outcome string `json:"-"`
}

// NodeStatus is the result of one node in an attempt.
type NodeStatus string

// The results.
const (
	NodeSelected      NodeStatus = "Chosen"
	NodeRanked        NodeStatus = "Ranked"
	NodeRejected      NodeStatus = "Rejected"
	NodeNotConsidered NodeStatus = "NotConsidered"
	// NodeAbsent means that the scheduler's snapshot did not have the node.
	NodeAbsent NodeStatus = "Absent"
	// NodeUnknown means that the trace has no data on the node.
	NodeUnknown NodeStatus = "Unknown"
)

// NodeResult is the result of the node that the user named.
type NodeResult struct {
	Name   string     `json:"name"`
	Status NodeStatus `json:"standing"`
	Rank   int        `json:"rank,omitempty"`
	// Scores are those of the node. Against is the selected node or, for that one, the node of rank 2.
	Scores    *schema.RankedNode   `json:"scores,omitempty"`
	Against   *schema.RankedNode   `json:"against,omitempty"`
	Rejection *schema.RejectedNode `json:"rejection,omitempty"`
}

// ScorePair has the scores of one plugin for NodeResult.Scores and NodeResult.Against.
type ScorePair struct {
	Plugin       string
	Own, Against int64
}

// PairScores returns pairs that sum to the total scores. If the level omitted plugins, the last pair is their sum.
func (n *NodeResult) PairScores() (pairs []ScorePair) {
	omitted := ScorePair{Plugin: "plugins not recorded", Own: n.Scores.Score, Against: n.Against.Score}
	for i, own := range n.Scores.Plugins[:min(len(n.Scores.Plugins), len(n.Against.Plugins))] {
		pairs = append(pairs, ScorePair{Plugin: own.Plugin, Own: own.Value, Against: n.Against.Plugins[i].Value})
		omitted.Own -= own.Value
		omitted.Against -= n.Against.Plugins[i].Value
	}
	if omitted.Own != 0 || omitted.Against != 0 {
		pairs = append(pairs, omitted)
	}
	return pairs
}
