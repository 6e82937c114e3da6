package schema

// Narrowing is a PreFilter plugin's restriction of the search to some nodes.
type Narrowing struct {
	Plugin string `attr:"plugin" json:"plugin"`
	Count  int    `attr:"count,always" json:"count"`
	// Nodes are the first of them by name.
	Nodes []string `attr:"nodes" json:"nodes,omitempty"`
}

// Rejection counts the nodes for which a plugin gave a reason. A node may have several reasons.
type Rejection struct {
	Plugin string `attr:"plugin" json:"plugin"`
	Reason string `attr:"reason" json:"reason"`
	Count  int    `attr:"count" json:"count"`
	// Nodes are the nearest to fitting.
	Nodes []string `attr:"nodes" json:"nodes,omitempty"`
}

// Cause counts the nodes that are rejected for one thing. Each rejected node has one cause.
type Cause struct {
	Plugin  string   `attr:"plugin" json:"plugin"`
	Reasons []string `attr:"reasons" json:"reasons,omitempty"`
	// Obstacle tells apart causes with the same reasons, such as two taints.
	Obstacle string `attr:"obstacle" json:"obstacle,omitempty"`
	// Unselected says that the pod itself rules these nodes out, whatever else they fail.
	Unselected bool         `attr:"unselected" json:"unselected,omitempty"`
	Count      int          `attr:"count" json:"count"`
	Nearest    string       `attr:"nearest" json:"nearest"`
	Zones      []PlaceCount `attr:"zones,pair" json:"zones,omitempty"`
	Pools      []PlaceCount `attr:"pools,pair" json:"pools,omitempty"`
}

// PlaceCount counts the nodes in a zone or a pool.
type PlaceCount struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
}

// RejectedNode is the evidence for a node that a Rejection or a Cause lists.
type RejectedNode struct {
	Node     string     `attr:"node" json:"node"`
	Plugin   string     `attr:"plugin" json:"plugin"`
	Reasons  []string   `attr:"reasons" json:"reasons"`
	Evidence []Evidence `attr:"evidence" json:"evidence,omitempty"`
	// The cycle stopped at Plugin. The later filters were run afterwards, where that is safe.
	AlsoFails    []FilterFailure `attr:"reevaluated.fails" json:"reevaluatedFails,omitempty"`
	AlsoEvidence []Evidence      `attr:"reevaluated.evidence" json:"reevaluatedEvidence,omitempty"`
	NotEvaluated []string        `attr:"not_evaluated" json:"notEvaluated,omitempty"`
}

// FilterFailure is one reason of one filter.
type FilterFailure struct {
	Plugin string `json:"plugin"`
	Reason string `json:"reason"`
}

// RejectedGroup names all nodes that a plugin rejected for the same reasons.
type RejectedGroup struct {
	Plugin  string   `attr:"scheduler.rejected.plugin" json:"plugin"`
	Reasons []string `attr:"scheduler.rejected.reasons" json:"reasons"`
	Nodes   []string `attr:"scheduler.rejected.nodes" json:"nodes"`
}
