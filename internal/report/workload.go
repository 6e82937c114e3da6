package report

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// Groups is the report on the Pending pods of a namespace, or of the cluster.
type Groups struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Summary    string `json:"answer"`
	// Namespace is empty for all namespaces.
	Namespace string `json:"namespace,omitempty"`
	PendingPods
	// Assumed is nil if nothing was replayed.
	Assumed *Assumed `json:"assumed,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// PendingPods are unscheduled pods, grouped by cause.
type PendingPods struct {
	// Groups has those with Unavailable workloads first, and then the largest.
	Groups []Group `json:"groups"`
	// Truncations has a sentence for each part of the diagnosis that a cost budget omitted.
	Truncations []string `json:"cut,omitempty"`
}

// CountPods returns the number of pods in all groups.
func (p PendingPods) CountPods() (count int) {
	for _, group := range p.Groups {
		count += group.Count
	}
	return count
}

// FormatPodsAre returns "1 pod is" or "2 pods are".
func FormatPodsAre(count int) string {
	if count == 1 {
		return "1 pod is"
	}
	return fmt.Sprintf("%d pods are", count)
}

// Group is the Pending pods that have one cause.
type Group struct {
	// Cause completes "15 pods are ...". CauseKind identifies it without its parameters.
	Cause     string    `json:"cause"`
	CauseKind CauseKind `json:"causeKind"`
	// RootCause is that of the Example.
	RootCause *RootCause `json:"rootCause,omitempty"`
	Count     int        `json:"count"`
	State     GroupState `json:"state"`
	Source    Source     `json:"source"`
	// Since is the creation time of the oldest pod.
	Since     time.Time           `json:"since,omitzero"`
	Workloads []kube.WorkloadPods `json:"workloads"`
	// Unavailable are the first of Workloads, which have no Ready pod. It is set by a replay.
	Unavailable []kube.Workload `json:"unavailable,omitempty"`
	// Pods has the namespace/name of each of Members, in the order of the scheduling queue.
	Pods    []string `json:"pods"`
	Example Example  `json:"example"`
	advice.Advice

	// Members are read-only.
	Members []*v1.Pod `json:"-"`
}

// CauseKind is one of the constants of the package diagnose/cause.
type CauseKind string

// Example is the first pod of a group. Its Summary has the quantities that the cause omits.
type Example struct {
	Pod     string `json:"pod"`
	Summary string `json:"answer,omitempty"`
	// History summarizes the pod's trace, and Link is the URL of that.
	History string `json:"history,omitempty"`
	Link    string `json:"link,omitempty"`
}

// GroupState is the scheduling state of the pods of a group.
type GroupState string

// The states.
const (
	GroupUnschedulable GroupState = "unschedulable"
	// GroupFits pods get a node even after the pods ahead of them in the queue are scheduled.
	GroupFits GroupState = "fits"
	// GroupPreempting pods get a node once their victims have terminated.
	GroupPreempting GroupState = "preempting"
	// GroupGated pods are rejected by a PreEnqueue plugin, such as SchedulingGates.
	GroupGated GroupState = "held"
	// GroupUnreported pods have no PodScheduled condition from their scheduler.
	GroupUnreported GroupState = "unanswered"
	GroupDeleting   GroupState = "deleting"
)

// Workload is the report on the pods of a workload or a label selector.
type Workload struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Summary    string `json:"answer"`
	Subject    string `json:"subject"`
	// Nodes, DecidedBy and Pending each have the largest count first.
	Nodes     []PodCount `json:"nodes,omitempty"`
	DecidedBy []PodCount `json:"decidedBy,omitempty"`
	Pending   []PodCount `json:"pending,omitempty"`
	Pods      []Member   `json:"pods"`
	// Diagnosis is nil if only traces were read.
	*Diagnosis
}

// PodCount is the number of pods that have one node or cause. Example is the first of them by name.
type PodCount struct {
	Name    string `json:"name"`
	Pods    int    `json:"pods"`
	Example Member `json:"example"`
}

// Member is one pod of a workload. Node is from the cluster, and the other fields are from the pod's trace.
type Member struct {
	Pod  schema.Pod `json:"pod"`
	Node string     `json:"node,omitempty"`
	// Cause is what selected Node or, if that is empty, why the pod is Pending.
	Cause   string `json:"cause"`
	Summary string `json:"answer,omitempty"`
	Traced  bool   `json:"traced"`
}

// Diagnosis is the part of a Workload that comes from the current state of the cluster.
type Diagnosis struct {
	// Namespace is empty for all namespaces.
	Namespace string            `json:"namespace,omitempty"`
	Status    *ControllerStatus `json:"status"`
	// RootCause is why pods are missing or unevenly spread. That of Pending pods is in their group.
	RootCause *RootCause `json:"rootCause,omitempty"`
	PendingPods
	Placement Placement `json:"placement,omitzero"`
	// Assumed is nil if nothing was replayed.
	Assumed *Assumed `json:"assumed,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// ControllerStatus is the progress of a workload's controller.
type ControllerStatus struct {
	ReplicaCounts
	// Revisions have existing or desired pods, the current revision first. It is empty if only that one has any.
	Revisions []Revision `json:"revisions,omitempty"`
	// Failure is the controller's message on why it cannot create pods.
	Failure string `json:"failure,omitempty"`
	// Halt is why the controller is idle. It completes "Deployment web ...".
	Halt string `json:"halt,omitempty"`
	// Remarks are complete sentences.
	Remarks  []string  `json:"remarks,omitempty"`
	Blockage *Blockage `json:"blockage,omitempty"`
}

// ReplicaCounts are numbers of pods. Terminating and Terminal pods are in no other count.
type ReplicaCounts struct {
	// Desired is nil if the kind of workload has no such number.
	Desired  *int `json:"wanted,omitempty"`
	Existing int  `json:"existing"`
	// Pending pods have no node.
	Pending     int `json:"pending"`
	Ready       int `json:"ready"`
	Terminating int `json:"terminating,omitempty"`
	Terminal    int `json:"ended,omitempty"`
}

// CountMissing returns the number of desired pods that were not created.
func (c ReplicaCounts) CountMissing() int {
	if c.Desired == nil {
		return 0
	}
	return max(0, *c.Desired-c.Existing)
}

// Revision is the pods of one template.
type Revision struct {
	// Name is the revision number for a Deployment, and otherwise a hash.
	Name    string `json:"name"`
	Current bool   `json:"current,omitempty"`
	ReplicaCounts
	Pods []*v1.Pod `json:"-"`
}

// Blockage is an unschedulable pod of the current revision that would fit without the pods of the old revisions.
type Blockage struct {
	Pod   string `json:"pod"`
	Cause string `json:"cause"`
	// OldPods is the number of scheduled pods in OldRevisions.
	OldPods      int      `json:"oldPods"`
	OldRevisions []string `json:"oldRevisions"`
	// Deadlock is why the controller deletes no old pod. It is empty if the rollout can progress.
	Deadlock string `json:"deadlock,omitempty"`
}

// Placement counts pods in every zone and pool, the most pods first. A list is empty if no node has its label.
type Placement struct {
	Zones     []Domain   `json:"zones,omitempty"`
	Pools     []Domain   `json:"pools,omitempty"`
	Imbalance *Imbalance `json:"imbalance,omitempty"`
}

// Domain is one zone or pool. Name is empty for the nodes without the label. Nodes includes those without pods.
type Domain struct {
	Name  string `json:"name"`
	Pods  int    `json:"pods"`
	Nodes int    `json:"nodes"`
}

// Imbalance is why Zone has the fewest pods.
type Imbalance struct {
	Zone string `json:"zone"`
	// Pod is from the zone with the most pods. Text is the result of its dry run.
	Pod  string `json:"pod"`
	Text string `json:"text"`
	// History is from the traces of the pods.
	History string `json:"history,omitempty"`
}
