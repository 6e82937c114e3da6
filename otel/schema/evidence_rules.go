package schema

// Constraint is a topology spread constraint as the plugin applied it.
type Constraint struct {
	Key      string `json:"key"`
	Selector string `json:"selector"`
	MaxSkew  int32  `json:"maxSkew"`
	// Required is true for DoNotSchedule. Only then are Minimum, Domains and AtMinimum set.
	Required bool `json:"required,omitempty"`
	// Default says that the pod has no constraints, and the scheduler's configuration gave this one.
	Default    bool  `json:"default,omitempty"`
	Minimum    int   `json:"minimum,omitempty"`
	Domains    int   `json:"domains,omitempty"`
	AtMinimum  int   `json:"atMinimum,omitempty"`
	MinDomains int32 `json:"minDomains,omitempty"`
}

// Domain counts the matching pods in a topology domain. On the cycle, it belongs to the Constraint before it.
type Domain struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Pods  int    `json:"pods"`
}

// Skew is a spread constraint that the node would break.
type Skew struct {
	Key string `json:"key"`
	// MissingLabel says that the node is in no domain.
	MissingLabel bool   `json:"missingLabel,omitempty"`
	Value        string `json:"value,omitempty"`
	Pods         int    `json:"pods"`
	Minimum      int    `json:"minimum"`
	Skew         int    `json:"skew"`
	MaxSkew      int32  `json:"maxSkew"`
	Default      bool   `json:"default,omitempty"`
}

// PodRule says whose inter-pod term was broken.
type PodRule string

// The rules.
const (
	OwnAffinity       PodRule = "ownAffinity"
	OwnAntiAffinity   PodRule = "ownAntiAffinity"
	TheirAntiAffinity PodRule = "theirAntiAffinity"
)

const (
	// AllNamespaces is PodTerm.Namespaces for an empty namespaceSelector.
	AllNamespaces = "*"
	// NoSelector is PodTerm.Selector for a term without a labelSelector, which matches no pod.
	NoSelector = "<none>"
)

// PodTerm is a required inter-pod term that the node breaks.
type PodTerm struct {
	Rule PodRule `json:"rule"`
	// Selector is empty if it matches every pod.
	Selector string `json:"selector"`
	Key      string `json:"key"`
	// Value is the node's domain, or empty if it lacks the label.
	Value string `json:"value,omitempty"`
	// Namespaces are those in which the term looks for pods, or AllNamespaces.
	Namespaces string `json:"namespaces,omitempty"`
	// Terms is set if the pod's affinity has several. Only a pod that matches them all counts.
	Terms int `json:"terms,omitempty"`
	// Pod is one that blocks, and Node is where it is. For OwnAffinity it is a near miss in the domain: it matches
	// this term but not all Terms or, if there is only one, it is in another namespace.
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
}

// Preference is a preferred node affinity term, the sum of the inter-pod preferences for a domain, or the choice
// that a node offers from a prioritized list of devices.
type Preference struct {
	Term    string `json:"term"`
	Weight  int64  `json:"weight"`
	Matched bool   `json:"matched"`
}

// RuleKind is a field of a pod that holds rules.
type RuleKind string

// The kinds.
const (
	SpreadRule          RuleKind = "spread"
	NodeAffinityRule    RuleKind = "nodeAffinity"
	PodAffinityRule     RuleKind = "podAffinity"
	PodAntiAffinityRule RuleKind = "podAntiAffinity"
)

// Flaw says why a rule is futile.
type Flaw string

// The flaws.
const (
	// SelectsNothing is a labelSelector that is absent or, for spreading, empty.
	SelectsNothing Flaw = "selectsNothing"
	// SelectsOthers is a spread selector that does not match the pod itself.
	SelectsOthers Flaw = "selectsOthers"
	// UnknownKey is a topology key that no node has.
	UnknownKey Flaw = "unknownKey"
	OneDomain  Flaw = "oneDomain"
	// TooFewDomains are fewer than minDomains.
	TooFewDomains Flaw = "tooFewDomains"
	// Contradiction says that nothing can meet both Term and Against.
	Contradiction Flaw = "contradiction"
	// NoNodeMeets is a preference that no node meets.
	NoNodeMeets Flaw = "noNodeMeets"
)

// Futile is a rule of the pod that cannot do what its author meant.
type Futile struct {
	Rule      RuleKind `json:"rule"`
	Preferred bool     `json:"preferred,omitempty"`
	Flaw      Flaw     `json:"flaw"`
	// Key is the topology key.
	Key string `json:"key,omitempty"`
	// Term is the selector or requirement at fault.
	Term    string `json:"term,omitempty"`
	Against string `json:"against,omitempty"`
	// Domains are eligible, of the cluster's OfDomains. That is 0 if the nodes were not all seen.
	Domains    int   `json:"domains,omitempty"`
	OfDomains  int   `json:"ofDomains,omitempty"`
	MinDomains int32 `json:"minDomains,omitempty"`
	// These say what rules out the other domains: the pod's node affinity or nodeSelector, taints that it does not
	// tolerate, or nodes that lack the key of another constraint.
	ByAffinity  bool `json:"byAffinity,omitempty"`
	ByTaints    bool `json:"byTaints,omitempty"`
	ByOtherKeys bool `json:"byOtherKeys,omitempty"`
}
