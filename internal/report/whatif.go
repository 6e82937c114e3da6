package report

import (
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// The values of WhatIf.Kind.
const (
	FitKind    = "FitSimulation"
	DrainKind  = "DrainSimulation"
	ConfigKind = "ConfigSimulation"
)

// WhatIf has the fields that the reports of all what-if commands share.
type WhatIf struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Summary    string `json:"answer"`
	FitCounts
	// Workloads are in the order of the input.
	Workloads []WorkloadFit `json:"workloads"`
	// Placement counts the scheduled pods.
	Placement Placement `json:"placement"`
	// Groups and Untried have all pods that get no node.
	Groups  []Group         `json:"groups"`
	Untried []Untried       `json:"untried,omitempty"`
	Victims []PreemptedPod  `json:"victims,omitempty"`
	Pods    []PodAssignment `json:"pods"`
	// Notes state what was assumed or not checked, and Ties what the real scheduler may do differently.
	Notes   []string `json:"notes,omitempty"`
	Ties    string   `json:"ties,omitempty"`
	Assumed *Assumed `json:"assumed"`
}

// FitCounts count pods at the end of a simulation.
type FitCounts struct {
	// Scheduled pods have a node. Pending pods have none, or were not created.
	Scheduled int `json:"placed"`
	Pending   int `json:"pending"`
	// Kept are those of Scheduled that have their node now.
	Kept int `json:"kept"`
}

// WorkloadFit has the counts of one workload.
type WorkloadFit struct {
	kube.Workload
	FitCounts
	// Removed counts the pods that it has now, and that are deleted.
	Removed int    `json:"removed,omitempty"`
	Note    string `json:"note,omitempty"`
}

// PodAssignment is the final node of one pod. A new pod has a counter where the real one has random characters.
type PodAssignment struct {
	Pod  string `json:"pod"`
	From string `json:"from,omitempty"`
	Node string `json:"node,omitempty"`
}

// Untried are pods of one workload that never reach the scheduler.
type Untried struct {
	kube.Workload
	Count int `json:"count"`
	// Cause completes "15 pods are ...". CauseKind identifies it without its parameters.
	Cause     string    `json:"cause"`
	CauseKind CauseKind `json:"causeKind"`
}

// The values of Untried.CauseKind.
const (
	CreateRefused     CauseKind = "createRefused"
	KubeletRejected   CauseKind = "kubeletRejected"
	JobFailed         CauseKind = "jobFailed"
	StuckTerminating  CauseKind = "stuckTerminating"
	WaitingForOrdinal CauseKind = "waitingForOrdinal"
	NotCreated        CauseKind = "notCreated"
	UnknownScheduler  CauseKind = "unknownScheduler"
)

// PreemptedPod is an existing pod that the change would preempt.
type PreemptedPod struct {
	Pod       string        `json:"pod"`
	Workload  kube.Workload `json:"workload"`
	Priority  int32         `json:"priority"`
	Node      string        `json:"node"`
	Preemptor string        `json:"by"`
	// ReplacementNode is empty if the pod's replacement gets no node. IsLost is true if it has no controller.
	ReplacementNode string `json:"movesTo,omitempty"`
	IsLost          bool   `json:"lost,omitempty"`
}

// Fit is the report of apply and scale.
type Fit struct {
	WhatIf
	Stalls []Stall `json:"stalls,omitempty"`
	// Refusals are the objects of the input that admission denies.
	Refusals    []Refusal    `json:"refused,omitempty"`
	Autoscalers []Autoscaler `json:"autoscalers,omitempty"`
	// Unchecked has TYPE/NAME of each object that may create pods, and that was not simulated.
	Unchecked []string `json:"notUnderstood,omitempty"`
	// Capacity is set by scale without a number.
	Capacity *Capacity `json:"capacity,omitempty"`
}

// Succeeds reports whether every pod gets a node, every rollout completes, and no object is refused.
func (f *Fit) Succeeds() bool { return f.Pending+len(f.Stalls)+len(f.Refusals) == 0 }

// Stall is a rollout that stops with pods of an earlier revision.
type Stall struct {
	kube.Workload
	// Updated counts the pods of the new revision that have a node by then.
	Updated int    `json:"updated"`
	Text    string `json:"text"`
}

// Refusal is an object with the API server's message.
type Refusal struct {
	kube.Workload
	Message string `json:"message"`
}

// Autoscaler is a HorizontalPodAutoscaler. The other counts of a Fit have at least its MinReplicas.
type Autoscaler struct {
	Name        string        `json:"name"`
	Workload    kube.Workload `json:"workload"`
	MinReplicas int           `json:"minReplicas"`
	MaxReplicas int           `json:"maxReplicas"`
	// ScheduledAtMax counts the pods that get a node if only this workload grows to MaxReplicas. It is nil if that was not simulated.
	ScheduledAtMax *int `json:"placedAtMax,omitempty"`
}

// Capacity is how far a workload can grow. The Fit counts only the additional pods.
type Capacity struct {
	Running    int `json:"running"`
	Additional int `json:"more"`
	// WithoutPreemption are those of Additional that fit before the first pod is preempted.
	WithoutPreemption int `json:"withoutPreemption"`
	// Cause completes "the next pod is ...". It is empty if the count reached its limit.
	Cause string `json:"cause,omitempty"`
	// Nodes counts all nodes by why they reject the next pod.
	Nodes []schema.Cause `json:"nodes,omitempty"`
}

// Drain is the report of drain. It counts the replacements of evicted pods, as if the RequiredFlags were given.
type Drain struct {
	WhatIf
	Nodes         []string       `json:"nodes"`
	RequiredFlags []RequiredFlag `json:"needs,omitempty"`
	PDBs          []BlockingPDB  `json:"budgets,omitempty"`
	// Lost pods have no controller. Staying pods are those of DaemonSets, and static pods.
	Lost    []string `json:"lost,omitempty"`
	Staying []string `json:"staying,omitempty"`
	// Terminating pods are evicted, but no kubelet ends them. The replacements of Returning pods run on a drained node.
	Terminating []string `json:"terminating,omitempty"`
	Returning   []string `json:"returning,omitempty"`
}

// CountStrandedVictims returns the number of preempted pods that do not run again.
func (w *WhatIf) CountStrandedVictims() (count int) {
	for _, victim := range w.Victims {
		if victim.ReplacementNode == "" {
			count++
		}
	}
	return count
}

// Succeeds reports whether kubectl drain ends, and every evicted or preempted pod of a controller runs on another node.
func (d *Drain) Succeeds() bool {
	return d.Pending+len(d.RequiredFlags)+len(d.PDBs)+len(d.Terminating)+len(d.Returning)+d.CountStrandedVictims() == 0
}

// RequiredFlag is a flag without which kubectl drain evicts nothing from a node, and the pods that require it.
type RequiredFlag struct {
	Flag string `json:"flag"`
	// Cause completes "2 pods ...".
	Cause string   `json:"cause"`
	Pods  []string `json:"pods"`
}

// BlockingPDB is a PodDisruptionBudget that refuses evictions indefinitely.
type BlockingPDB struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Owner is the object that controls the PDB, if one does.
	Owner *kube.Workload `json:"owner,omitempty"`
	// Cause is a clause about the PDB.
	Cause string `json:"cause"`
	// Pods stay on their nodes, and count as neither scheduled nor pending. WouldFit counts those that another node would take.
	Pods     []string `json:"pods"`
	WouldFit int      `json:"wouldFit"`
	// Advice lets the drain evict Pods.
	advice.Advice
}

// Comparison is the report of config. Its WhatIf is that of the proposed configuration.
type Comparison struct {
	WhatIf
	// Now is the cluster as it is. In Today and Proposed, the workloads' pods were scheduled again.
	Now          Layout   `json:"now"`
	Today        Layout   `json:"today"`
	Proposed     Layout   `json:"proposed"`
	AssumedToday *Assumed `json:"assumedToday"`
}

// Layout summarizes where the workloads' pods are.
type Layout struct {
	Scheduled int `json:"placed"`
	Pending   int `json:"pending"`
	// NodesInUse have a pod that is neither a DaemonSet's nor static.
	NodesInUse int `json:"nodesInUse"`
	Nodes      int `json:"nodes"`
	// These are the requests on the nodes in use, in percent of their allocatable resources.
	CPUPercent    int `json:"cpuPercent"`
	MemoryPercent int `json:"memoryPercent"`
	// InOneZone counts the workloads of several pods that have them all in one zone, if there are several zones.
	InOneZone int `json:"workloadsInOneZone"`
	Placement
}
