package schema

// Agreement is how the observer's own run stands to what the scheduler did.
type Agreement string

// Those of a pod that got a node.
const (
	// Best means that the node fits, and that none scored higher.
	Best Agreement = "best"
	// NearBest means that a few nodes scored higher, as is to be expected where each scores a sample of its own.
	NearBest  Agreement = "near_best"
	Outscored Agreement = "outscored"
	// WouldReject means that the observer's filters reject the node.
	WouldReject Agreement = "rejected"
)

// Those of a pod that got none.
const (
	SameReasons  Agreement = "same_reasons"
	OtherReasons Agreement = "other_reasons"
	// WouldFit means that the observer finds a node.
	WouldFit Agreement = "fits"
)

// NotCompared is for an outcome that filters and scores do not settle, such as an error, or a PodGroup's failure.
const NotCompared Agreement = "not_compared"

// Observation sets a real outcome against the observer's run, which the rest of the cycle describes.
type Observation struct {
	Agreement Agreement `attr:"agreement" json:"agreement"`
	// Rank, Score and Plugins are those of the selected node. Rank is one more than the nodes that scored higher,
	// and 0 if nothing could be scored.
	Rank    int           `attr:"rank" json:"rank,omitempty"`
	Score   int64         `attr:"score" json:"score,omitempty"`
	Plugins []PluginScore `attr:"plugins,pair" json:"plugins,omitempty"`
	// Reported is the scheduler's own message on a pod that got no node.
	Reported string `attr:"reported" json:"reported,omitempty"`
	// Caveats are the known ways in which the run differs from the scheduler's, a sentence each.
	Caveats []string `attr:"caveats" json:"caveats,omitempty"`
}
