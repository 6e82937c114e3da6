package schema

// Shortfall is a resource that a node has too little of. Used includes nominated and assumed pods.
type Shortfall struct {
	Resource    string   `json:"resource"`
	Asked       Quantity `json:"asked"`
	Used        Quantity `json:"used"`
	Allocatable Quantity `json:"allocatable"`
	Short       Quantity `json:"short"`
	// Absent says that the node has none of the resource, so that freeing some cannot help.
	Absent bool `json:"absent,omitempty"`
}

// HolderState says why a pod counts against a node although it is not simply running there.
type HolderState string

// The states.
const (
	HolderNominated HolderState = "nominated"
	HolderAssumed   HolderState = "assumed"
	// HolderTrial is a member of the same PodGroup, placed earlier in the same trial.
	HolderTrial       HolderState = "trial"
	HolderTerminating HolderState = "terminating"
)

// Holder is a pod that holds part of a resource that is short.
type Holder struct {
	Pod      string      `json:"pod"`
	State    HolderState `json:"state"`
	Resource string      `json:"resource"`
	Amount   Quantity    `json:"amount"`
}

// Usage is an input of resource scoring. Requested and Counted are without this pod.
type Usage struct {
	Resource  string   `json:"resource"`
	Weight    int64    `json:"weight"`
	Asked     Quantity `json:"asked"`
	Requested Quantity `json:"requested"`
	// Counted gives containers without a request a default one.
	Counted     Quantity `json:"counted"`
	Allocatable Quantity `json:"allocatable"`
	// Written is the pod's own request, where that default makes Asked larger.
	Written Quantity `json:"written,omitempty"`
}

// Oversized is a request that no node could hold, even if it were empty.
type Oversized struct {
	Resource string   `json:"resource"`
	Asked    Quantity `json:"asked"`
	// Largest is the most that a node has allocatable, and Node is one such. Both are empty if no node has any.
	Largest Quantity `json:"largest,omitempty"`
	Node    string   `json:"node,omitempty"`
}

// RequestSource is a part of a pod that asks for resources.
type RequestSource string

// The sources.
const (
	FromContainer     RequestSource = "container"
	FromInitContainer RequestSource = "initContainer"
	FromSidecar       RequestSource = "sidecar"
	FromOverhead      RequestSource = "overhead"
	FromPodLevel      RequestSource = "podLevel"
)

// RequestDefault says how a request can come about that nobody wrote.
type RequestDefault string

// The defaults.
const (
	// DefaultOfLimitRange is known from LimitRanger's annotation.
	DefaultOfLimitRange RequestDefault = "limitRange"
	// DefaultOfLimit says that the request equals the limit. The pod does not show whether it was copied or written.
	DefaultOfLimit RequestDefault = "limit"
)

// Request is a part of the pod's total for a resource that is short.
type Request struct {
	Resource  string         `json:"resource"`
	Total     Quantity       `json:"total"`
	Source    RequestSource  `json:"source"`
	Container string         `json:"container,omitempty"`
	Amount    Quantity       `json:"amount"`
	Default   RequestDefault `json:"default,omitempty"`
}
