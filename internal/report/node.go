package report

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/kube"
)

// Node is the report on the allocation of a node.
type Node struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Summary    string     `json:"answer"`
	Name       string     `json:"name"`
	Zone       string     `json:"zone,omitempty"`
	Pool       string     `json:"pool,omitempty"`
	RootCause  *RootCause `json:"rootCause,omitempty"`
	// State has the node's abnormal conditions and its taints. Each completes "The node is ...".
	State []string `json:"state,omitempty"`
	Load  Load     `json:"load"`
	Pods  int      `json:"pods"`
	// Resources has the highest Percent first. Consumers has the largest request for that resource first.
	Resources []Resource `json:"resources"`
	Consumers []Consumer `json:"holders,omitempty"`
	// SelectedBy is why the node's pods are on it, and SkippedBy why Pending and recent pods are not.
	SelectedBy []NodeReason `json:"sentBy,omitempty"`
	SkippedBy  []NodeReason `json:"passedOver,omitempty"`
	// Namespace is the user's current one, which text output omits.
	Namespace string `json:"-"`
	// Assumed is nil if nothing was replayed.
	Assumed *Assumed `json:"assumed,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Load classifies a node by the requested fraction of its most allocated resource.
type Load string

// The loads. A node with LoadEmpty has only DaemonSet and static pods.
const (
	LoadEmpty Load = "empty"
	LoadLight Load = "light"
	LoadBusy  Load = "busy"
	LoadFull  Load = "full"
)

// Resource compares the requests of a node's pods with its allocatable quantity.
type Resource struct {
	Name        v1.ResourceName `json:"name"`
	Requested   string          `json:"requested"`
	Allocatable string          `json:"allocatable"`
	Percent     int             `json:"percent"`
}

// Consumer is the pods of one workload on the node.
type Consumer struct {
	kube.WorkloadPods
	Requests map[v1.ResourceName]string `json:"requests"`
}

// NodeReason is why some pods are on the node, or are not. A replay schedules one pod of each workload.
type NodeReason struct {
	Text string    `json:"text"`
	Kind CauseKind `json:"causeKind"`
	// Plugin is the score plugin that decided, if one did.
	Plugin string `json:"plugin,omitempty"`
	Source Source `json:"source,omitempty"`
	// Pending is false for pods that have a node.
	Pending   bool                `json:"pending,omitempty"`
	Count     int                 `json:"count"`
	Workloads []kube.WorkloadPods `json:"workloads"`
}
