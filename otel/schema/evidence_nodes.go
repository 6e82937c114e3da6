package schema

import "time"

// Taint is one that the pod does not tolerate.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
	// NearMiss is a toleration of the pod with the same key.
	NearMiss string `json:"nearMiss,omitempty"`
	// Condition is the one that the taint mirrors.
	Condition *Condition `json:"condition,omitempty"`
}

// Cordon says that the node is marked unschedulable.
type Cordon struct {
	Since time.Time `json:"since,omitzero"`
	// Condition is one by which the node is unwell or being drained.
	Condition *Condition `json:"condition,omitempty"`
}

// Condition is one of a node's status.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Message string    `json:"message,omitempty"`
}

// Feature is one that the pod needs, and that the node's kubelet does not declare.
type Feature struct {
	Name string `json:"name"`
}

// Resize says that the node allows no preemption for a resize in place.
type Resize struct {
	DisabledBy string `json:"disabledBy"`
}

// NodeTerm is a requirement on node labels or fields that the node does not meet.
type NodeTerm struct {
	// Source is nodeSelector, nodeAffinity, nodeName or addedAffinity (the profile's).
	Source string `json:"source"`
	// Term counts from 1 among alternatives, of which a node must meet one.
	Term int `json:"term,omitempty"`
	// Requires is empty for an empty term, which matches no node.
	Requires string `json:"requires"`
	// NodeHas is key=value, or empty if the node lacks the label.
	NodeHas string `json:"nodeHas,omitempty"`
}

// Port is a host port that another pod holds.
type Port struct {
	Port     int32  `json:"port"`
	Protocol string `json:"protocol"`
	IP       string `json:"ip,omitempty"`
	Holder   string `json:"holder"`
}

// Image is one of the pod's images that the node holds.
type Image struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// Nodes of OfNodes hold it, as the plugin saw them.
	Nodes   int `json:"nodes"`
	OfNodes int `json:"ofNodes"`
}
