// Package cause has comparable values for why a pod is, or is not, on a node, and their text.
package cause

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/schedtrace/schedtrace/internal/report"
)

// Kind identifies a Reason without its parameters.
type Kind = report.CauseKind

// Reason is a Kind with the parameters of its format. It has no quantities and names no other pod, so that it is equal
// for pods with the same problem.
type Reason struct {
	Kind         Kind
	Name, Detail string
}

// Cause is why a pod has no node, or has a particular one. Pods are grouped by it, so it must stay comparable.
type Cause struct {
	Reason
	// Rejections and OtherRejections are parameters of the kinds whose format has {rejections} and {others}.
	Rejections, OtherRejections ReasonSet
	// Scope is the nodes to which Rejections apply. It is zero if the pod is not restricted to some nodes.
	Scope Reason
}

// The kinds of Cause of a Pending pod, and then the kinds of its Scope.
const (
	Rejected              Kind = "Rejected"
	MixedRejections       Kind = "MixedRejections"
	NoNodeSelected        Kind = "NoNodeSelected"
	ResourceAbsent        Kind = "ResourceAbsent"
	ExceedsAllocatable    Kind = "ExceedsAllocatable"
	NoNodes               Kind = "NoNodes"
	PodGroupUnschedulable Kind = "PodGroupUnschedulable"
	SchedulerError        Kind = "SchedulerError"
	ReportedUnschedulable Kind = "ReportedUnschedulable"
	Fits                  Kind = "Fits"
	FitsUnreported        Kind = "FitsUnreported"
	Unreported            Kind = "Unreported"
	CanPreempt            Kind = "CanPreempt"
	AwaitingVictims       Kind = "AwaitingVictims"
	AwaitingRetry         Kind = "AwaitingRetry"
	AwaitingVolume        Kind = "AwaitingVolume"
	SchedulingGate        Kind = "SchedulingGate"
	SchedulingGates       Kind = "SchedulingGates"
	PreEnqueueRejected    Kind = "PreEnqueueRejected"
	Deleting              Kind = "Deleting"
	OnDaemonSetNode       Kind = "OnDaemonSetNode"
	OnVolumeNodes         Kind = "OnVolumeNodes"
	InVolumeZone          Kind = "InVolumeZone"
	OnSelectedNodes       Kind = "OnSelectedNodes"
	InPool                Kind = "InPool"
	InZone                Kind = "InZone"
)

// The kinds of Cause of why a pod is on one node, and then of why it is not.
const (
	PerNodePod               Kind = "PerNodePod"
	NodeNameSet              Kind = "NodeNameSet"
	OtherScheduler           Kind = "OtherScheduler"
	OnlyFeasibleNode         Kind = "OnlyFeasibleNode"
	FirstFeasibleNode        Kind = "FirstFeasibleNode"
	NominatedNode            Kind = "NominatedNode"
	TiedScore                Kind = "TiedScore"
	BestScore                Kind = "BestScore"
	NoLongerBest             Kind = "NoLongerBest"
	FavoredButNotBest        Kind = "FavoredButNotBest"
	NotAnalyzed              Kind = "NotAnalyzed"
	GatedOrOtherScheduler    Kind = "GatedOrOtherScheduler"
	Selectable               Kind = "Selectable"
	SelectableButBound       Kind = "SelectableButBound"
	SelectableButOlder       Kind = "SelectableButOlder"
	SelectableButWasRejected Kind = "SelectableButWasRejected"
	LowerScore               Kind = "LowerScore"
	ExcludedAtPreFilter      Kind = "ExcludedAtPreFilter"
	NominatedElsewhere       Kind = "NominatedElsewhere"
)

var causeFormats = map[Kind]string{
	Rejected:              "{rejections}",
	MixedRejections:       "{rejections} on some nodes, and {others} on others",
	NoNodeSelected:        "{rejections}, which no node meets",
	ResourceAbsent:        "{rejections}, which no node has",
	ExceedsAllocatable:    "{rejections}, even on an empty node",
	NoNodes:               "in a cluster that has no nodes",
	PodGroupUnschedulable: "in the pod group {name}, which cannot be placed as a whole",
	SchedulerError:        "failing with an error of the scheduler: {detail}",
	ReportedUnschedulable: "rejected by {name}: {detail}",
	Fits:                  "able to fit now",
	FitsUnreported:        `able to fit now, but the scheduler "{name}" has not answered`,
	Unreported:            `waiting for the scheduler "{name}", which has not answered`,
	CanPreempt:            "able to run by preempting pods of lower priority",
	AwaitingVictims:       "waiting for preempted pods to terminate",
	AwaitingRetry:         "waiting for a retry after a preemption",
	AwaitingVolume:        "waiting for a volume of StorageClass {name}",
	SchedulingGate:        "held by the scheduling gate {name}",
	SchedulingGates:       "held by the scheduling gates {name}",
	PreEnqueueRejected:    "held back from the queue by {name}",
	Deleting:              "being deleted",
	OnDaemonSetNode:       "on the DaemonSet pod's own node",
	OnVolumeNodes:         "on the nodes that can reach the volume",
	InVolumeZone:          "on the nodes that can reach the volume ({detail})",
	OnSelectedNodes:       "on the selected nodes",
	InPool:                "in pool {name}",
	InZone:                "in zone {name}",

	PerNodePod:               "DaemonSet or static pods, which belong to the node",
	NodeNameSet:              "created with spec.nodeName, so no scheduler chose",
	OtherScheduler:           "placed by another scheduler",
	OnlyFeasibleNode:         "the only node that fits",
	FirstFeasibleNode:        "the first node found to fit",
	NominatedNode:            "nominated for it, as after a preemption",
	TiedScore:                "a tie with other nodes",
	BestScore:                "the best score, by {name}",
	NoLongerBest:             "would go elsewhere now, and no rule of theirs favours this node",
	FavoredButNotBest:        "would go elsewhere now, though {name} favours this node",
	NotAnalyzed:              "not looked into",
	GatedOrOtherScheduler:    "held by a gate, or left to another scheduler",
	Selectable:               "could come here now",
	SelectableButBound:       "could come here now, but running pods are not moved",
	SelectableButOlder:       "could come here now, but are older than the node, and running pods are not moved",
	SelectableButWasRejected: "could come here now; a trace shows the node rejected at the time: {detail}",
	LowerScore:               "would fit, but another node scores higher, by {name}",
	ExcludedAtPreFilter:      "confined to other nodes by {name}",
	NominatedElsewhere:       "not tried on this node, being nominated for another",
}

// String returns the text of c. For a Pending pod, that completes "15 pods are ...".
func (c Cause) String() string {
	text := c.expand(causeFormats[c.Kind], "{rejections}", c.Rejections.String(), "{others}", c.OtherRejections.String())
	if c.Scope.Kind == "" {
		return text
	}
	if c.Kind == MixedRejections {
		text += ","
	}
	return text + " " + c.Scope.expand(causeFormats[c.Scope.Kind])
}

// GetPrimaryKind returns the kind of the first rejection reason if c.Kind is Rejected, and otherwise c.Kind.
func (c Cause) GetPrimaryKind() Kind {
	if reasons := c.Rejections.List(); c.Kind == Rejected && len(reasons) > 0 {
		return reasons[0].Kind
	}
	return c.Kind
}

// expand replaces the placeholders in format. oldNew has further pairs of a placeholder and its value.
func (r Reason) expand(format string, oldNew ...string) string {
	return strings.NewReplacer(append(oldNew, "{name}", r.Name, "{detail}", r.Detail)...).Replace(format)
}

// ReasonSet is an immutable set of rejection reasons. It is a sorted list of interned elements, so == compares contents.
type ReasonSet struct{ head unique.Handle[setElement] }

type setElement struct {
	reason Reason
	tail   ReasonSet
}

// NewReasonSet ignores the order of reasons, and duplicates.
func NewReasonSet(reasons ...Reason) (set ReasonSet) {
	reasons = slices.SortedFunc(slices.Values(reasons), func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Detail, b.Detail))
	})
	for _, reason := range slices.Backward(slices.Compact(reasons)) {
		set = ReasonSet{unique.Make(setElement{reason, set})}
	}
	return set
}

// List returns the reasons, sorted by kind and parameters.
func (s ReasonSet) List() (reasons []Reason) {
	for ; s != (ReasonSet{}); s = s.head.Value().tail {
		reasons = append(reasons, s.head.Value().reason)
	}
	return reasons
}

// String returns text such as "short of cpu and memory, and blocked by a cordon".
func (s ReasonSet) String() string {
	var clauses []string
	addClause := func(formats map[Kind]string, prefix, separator string) {
		var texts []string
		for _, reason := range s.List() {
			if format, found := formats[reason.Kind]; found {
				texts = append(texts, reason.expand(format))
			}
		}
		if len(texts) > 0 {
			slices.Sort(texts)
			clauses = append(clauses, prefix+strings.Join(texts, separator))
		}
	}
	addClause(insufficientFormats, "short of ", " and ")
	addClause(constraintFormats, "blocked by ", " and by ")
	return strings.Join(clauses, ", and ")
}
